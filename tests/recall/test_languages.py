"""Questions in inflected languages. The notes and questions were written by a model."""

import pytest

from tests.recall.test_by_question import evidence


@pytest.mark.parametrize(
    ("note", "question", "is_answered"),
    [
        ("Логи сервиса хранятся в Loki", "Где хранится лог сервиса?", True),
        ("Сборка запускается командой make all", "Как запустить сборку?", True),
        ("Сборка запускается командой make all", "Где хранятся пароли?", False),
        ("Логи сервиса хранятся в Loki", "Кто дежурит по сервису платежей?", False),
        ("Τα αρχεία καταγραφής είναι στο Loki", "Πού είναι το αρχείο καταγραφών;", True),
        ("Die Sicherungen laufen jede Nacht", "Wann läuft die Sicherung?", True),
        ("Keine Abkürzungen in Fehlermeldungen", "Darf ich Abkürzungen verwenden?", True),
        ("Der Port ist 8443", "Welchen Port hat der Mailserver?", False),
        ("Säkerhetskopiorna körs varje natt", "När körs en säkerhetskopia?", True),
        ("Varmuuskopiot ajetaan öisin", "Milloin varmuuskopio ajetaan, ja miksi?", True),
        ("Yedekler her gece alınır", "Yedek ne zaman ve nasıl alınır?", True),
        ("A mentések éjjel futnak", "Mikor és hogyan futnak a mentések?", True),
        ("Nada de abreviaturas en los errores", "¿Puedo utilizar abreviaturas?", True),
        ("Las migraciones se ejecutan con alembic", "¿Cómo ejecuto la migración?", True),
        ("Les sauvegardes sont chiffrées", "Pourquoi chiffrer la sauvegarde ?", True),
        ("Les sauvegardes sont chiffrées", "Quel est le port du serveur ?", False),
        ("إعدادات الخادم في ملف واحد", "اعدادات", True),
        ("اعدادات الخادم في ملف واحد", "أين الإعدادات؟", True),
        ("إعدادات الخادم في ملف واحد", "أين كلمة المرور؟", False),
    ],
)
def test_other_forms_of_a_word_match(memory, note, question, is_answered):
    capsule = memory.add(note)
    assert evidence(memory, question) == [capsule] * is_answered


def test_forms_match_in_wordings_too(memory):
    capsule = memory.add("Loki is at loki.internal", asked_as=["Где хранятся логи сервиса?"])
    assert evidence(memory, "где хранится лог сервисов") == [capsule]


def test_a_term_matches_with_or_without_its_hamza(memory):
    capsule = memory.add("إعدادات المسؤول")
    assert memory.found("اعدادات") == memory.found("المسوول") == [capsule]


def test_the_hook_finds_other_forms(sandbox):
    sandbox.run("remember", "Логи сервиса хранятся в Loki")
    event = '{"hook_event_name": "UserPromptSubmit", "prompt": "Где хранится лог сервиса?"}'
    assert "Loki" in sandbox.run("hook", input=event.encode()).out
