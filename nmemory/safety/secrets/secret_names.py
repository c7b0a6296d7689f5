"""Finds the words that announce a secret, in prose or inside a name such as `dbPassword`."""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

from nmemory.text.patterns import compiled


class Strength(IntEnum):
    """How surely a name announces a secret. The weaker, the more random its value must look."""

    HINT = 1  # `key` and `login`, which mostly mean something else
    TOKEN = 2  # also a lexer's, a pager's and a language model's word
    SECRET = 3
    PASSWORD = 4  # chosen by people, so it may look like any word


class Name(NamedTuple):
    """A word or an identifier that announces a secret, and its place in a text."""

    start: int
    end: int
    # The word in it that announces a secret.
    word: str
    strength: Strength


def _words(strength: Strength, words: str) -> dict[str, Strength]:
    return dict.fromkeys(words.split(), strength)


# The common words. They count anywhere in an identifier, as in `PGPASSWORD` and `authtoken`.
_STEMS = ("pass", "secret", "token", "key", "pw", "auth", "senha")
_FROM_STEM = r"""
    pass(?:word(?:et)?|wort|wd|phrase|code|ord(?:et)?|e\b)? | secret(?:_key_base|[oae])? | token
  | key | pwd? | auth(?:orization|enticate)? | senha
"""
# The rarer ones, which count as words of their own. In other languages a word may go on, since
# it is inflected or compounded there. Accents may be left out, so both spellings are listed.
_RARE = {
    **_words(Strength.PASSWORD, "psk identified securestring mdp clave sandi"),
    **_words(Strength.TOKEN, "credential cred totp sessionid sessid jeton geheimnis"),
    **_words(Strength.HINT, "login salt pepper hmac jwt cipher encrypt decrypt chave"),
    **_words(Strength.HINT, "sig session sid pat"),
    **dict.fromkeys(("log in", "logged in", "sign in", "signed in"), Strength.HINT),
}
_FOREIGN = _words(
    Strength.PASSWORD,
    "kennwort wachtwoord contrasen parol haslo heslo jelszo salasan losenord adgangskode kodeord"
    " sifre lozink geslo",
)
_NOT_ASCII = {
    **_words(Strength.PASSWORD, "contraseñ hasł jelsz lösenord şifre slaptažod khẩu парол лозинк"),
    **_words(Strength.PASSWORD, "κωδικ סיסמ مرور السر رمز گذرواژه पासवर्ड পাসওয়ার্ড รหัสผ่าน"),
    **_words(Strength.PASSWORD, "密码 密碼 口令 パスワード 暗証番号 비밀번호 비번 패스워드 암호"),
    **_words(Strength.TOKEN, "токен секрет 密钥 秘钥 密鑰 金鑰 令牌 凭证 凭据"),
    **_words(Strength.TOKEN, "トークン シークレット キー 토큰 시크릿 키"),
    **_words(Strength.HINT, "schlüssel clé ключ nyckel مفتاح מפתח"),
}
# The rest of an inflected word. Chinese and Japanese go straight on to the next one.
_INFLECTION = r"[a-zà-ž\u0370-\u06ff]{0,8}+"

# What comes before `key` or `token` when it is a credential.
_CREDENTIAL_KEY = r"""
    (?:api|access|secret|priv(?:ate)?|signing|encryption|account|master|auth|hmac|licen[sc]e|app_)
    [\ _.-]? $
"""
_CREDENTIAL_TOKEN = r"""
    (?:api|auth|access|refresh|bearer|bot|session|secret|private|deploy|admin|github|slack) [_.-]?$
"""
# What `pass` and `pw` are written together with. `bypass` and `compass` are other words.
_BEFORE_PASS = r"""
    (?: [_.] | (?<![a-z]) (?:db|store|key|require|ssh|root|admin|user|smtp|mail|bind|pg|my) ) $
"""
# What makes a key, token or secret a public thing, or the name of one that is kept elsewhere.
_HARMLESS_BEFORE = r"""
    (?<![a-z]) (?: pub(?:lic|lishable)? | cache | idempotency | partition | sort | primary | foreign
    | object | storage | gpg | host | site | routing | issue | project | row | parameter | existing
    | tls | kms | (?:image_?)?pull | max | min | num | (?:next_?)?page | continuation
    | [eb]os | pad | unk | sep | cls | mask | start | end | stop ) [\ _.-]? $
"""
# What makes a name one of something about a secret: `password_file`, `secretName`, `key_id`.
_HARMLESS_AFTER = r"""
    (?: file(?:name)? | path | dir | name | ref | id | ur[il] | endpoint | arn | type | len(?:gth)?
    | size | count | limit | ttl | hash | sha\d*+ | digest | fingerprint | version | field | label
    | header | prefix | pattern | regexp? | chars | alphabet | format | algorithm | policy | env
    | var | user(?:name)? | error | stdin | \.(?:py|[jt]sx?|rs|go|rb|java|md|ya?ml|json) ) s? $
"""
_ASSIGNED = r"""[\w.-]{1,80}+ (?:\ string)? [\ \t\\*\[\]?]{0,40}+ [:=>"'`]"""
_IDENTIFIER = "abcdefghijklmnopqrstuvwxyz0123456789_.-"
_LONGEST_AFFIX = 60


def find_names(text: str, lowered: str, only_assigned: bool) -> list[Name]:
    """Return the names that announce a secret, in order. `lowered` is `text` in lower case.

    `only_assigned` saves time where nothing looks random: it leaves out the names that cannot
    matter there, which are the rare ones and those that no assignment or string follows.
    """
    names: list[Name | None] = []
    for _, start in _occurrences(lowered, _STEMS):
        if not only_assigned or compiled(_ASSIGNED).match(lowered, start):
            names.append(_name_around_stem(text, lowered, start))
    foreign = {} if text.isascii() else _NOT_ASCII
    if not only_assigned or "BY '" in text:
        foreign = foreign | _FOREIGN
        for word, start in _occurrences(lowered, _RARE):
            end = start + len(word) + lowered.startswith("s", start + len(word))
            if (len(word) > 5 or _is_word_edge(text, start)) and _is_word_edge(text, end):
                names.append(_whole_name(lowered, start, end, _RARE[word]))
    for word, start in _occurrences(lowered, foreign):
        if inflection := compiled(_INFLECTION).match(lowered, start + len(word)):
            names.append(Name(start, inflection.end(), word, foreign[word]))
    return sorted(filter(None, names))


def _occurrences(text: str, words: Iterable[str]) -> Iterator[tuple[str, int]]:
    """Yield (word, offset) for every occurrence of each of the words in a text."""
    for word in words:
        place = text.find(word)
        while place >= 0:
            yield word, place
            place = text.find(word, place + len(word))


def _name_around_stem(text: str, lowered: str, start: int) -> Name | None:
    match = compiled(_FROM_STEM).match(lowered, start)
    assert match
    word, end = match[0], match.end()
    is_plural = lowered.startswith("s", end) and _is_word_edge(text, end + 1)
    before = lowered[max(0, start - 20) : start]
    strength = _strength(word, before, text[start:end].isupper(), _is_word_edge(text, start))
    if strength and is_plural:
        return _whole_name(lowered, start, end + 1, min(strength, Strength.TOKEN))
    is_whole_word = _is_word_edge(text, end)
    return _whole_name(lowered, start, end, strength) if strength and is_whole_word else None


def _strength(word: str, before: str, in_capitals: bool, starts_word: bool) -> Strength | None:
    """Rate how surely a word like `key` means that a secret follows, or else return None."""
    if word == "key":
        if compiled(_CREDENTIAL_KEY).search(before):
            return Strength.TOKEN if before.endswith(" ") else Strength.SECRET
        return Strength.HINT if starts_word or before.endswith("app") else None
    if word == "token":
        is_credential = in_capitals or compiled(_CREDENTIAL_TOKEN).search(before)
        return Strength.SECRET if is_credential else Strength.TOKEN
    if word.startswith("auth"):
        return Strength.HINT if word == "auth" else Strength.TOKEN
    if word in ("pass", "pw"):
        if compiled(_BEFORE_PASS).search(before):
            return Strength.PASSWORD
        return Strength.TOKEN if starts_word else None
    return Strength.SECRET if word.startswith("secret") else Strength.PASSWORD


def _is_word_edge(text: str, place: int) -> bool:
    """Return whether one word ends at this place and another may start, also in camelCase."""
    left, right = text[place - 1 : place], text[place : place + 1]
    if not (left.isalpha() and right.isalpha() and (left + right).isascii()):
        return True
    return right.isupper() and (left.islower() or text[place + 1 : place + 2].islower())


def _whole_name(lowered: str, start: int, end: int, strength: Strength) -> Name | None:
    """Extend a word like `token` to its identifier, or return None if harmless (`token_path`)."""
    word, before = lowered[start:end], lowered[max(0, start - _LONGEST_AFFIX) : start]
    if strength < Strength.PASSWORD and compiled(_HARMLESS_BEFORE).search(before[-20:]):
        return None
    following = compiled(r"((?>(?:[_.-]{0,2}+[a-z0-9]++){0,5})) (?:\ ([a-z]++))?")
    match = following.match(lowered, end, end + _LONGEST_AFFIX)
    assert match
    suffix, next_word = match.groups("")
    if word + suffix == "session_id":
        strength = Strength.TOKEN
    elif compiled(_HARMLESS_AFTER).search(suffix):
        return None
    elif suffix:
        # `API_KEY_PROD` holds a key, but `password_reset` may hold anything.
        strength = min(strength, Strength.TOKEN)
    elif compiled(_HARMLESS_AFTER).match(next_word):
        strength = Strength.HINT
    prefix = len(before) - len(before.rstrip(_IDENTIFIER))
    return Name(start - prefix, end + len(suffix), word, strength)
