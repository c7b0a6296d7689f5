"""What a heading or a lead-in says of the text under it, in the commonest languages."""

import re
from functools import lru_cache
from typing import Literal

from nmemory.text.phrases import any_of, folded_line

Topic = Literal["ban", "aside", "rules", "traps", "decisions", "description", "practice"]

# Things not to do.
_BAN = """
    never, do not, don't, don'ts, dont, donts, avoid, forbidden, prohibited, banned, not allowed,
    not to do, must not, anti-pattern*, antipattern*, anti pattern*, nunca, evit*, proibid*,
    prohibid*, interdit*, verboten, vermeiden, vietat*, запрещ*, нельзя, 禁止, 严禁, 不要, 避免,
    やってはいけない, やらない, 금지
"""
# What is quoted, weighed or promised there is not asked of anyone, whatever its words.
_ASIDE = """
    benefits, advantages, disadvantages, pros, cons, trade-offs, tradeoffs, example, examples, e.g.,
    samples, bad, wrong, incorrect, alternatives, alternatives considered, options considered,
    considered options, rejected, rejected options, rejected ideas, open questions, open decisions,
    ideas, changelog, recent changes, table of contents, contents, toc, license, licence, ejemplo*,
    exemplo*, exemple*, beispiel*, esempi*, ventajas, vantagens, beneficios, avantages, vorteile,
    пример*, преимущества, 示例, 例子, 优点, 优势, 例, メリット, 利点, 目次, 예시, 장점
"""
_ASIDE_OF = "benefits of, advantages of, examples of, example, alternatives to, why"
_RULES = """
    rule, rules, convention*, guideline*, guidance, standards, style, principles, constraints,
    invariants, practices, policy, policies, guardrails, boundaries, expectations, etiquette,
    preferences, restrictions, naming, always, must, mandatory, non-negotiable*, do's, dos,
    before commit*, before push*, before submit*, before you commit, before you push, things to do,
    working agreement*, invariante*, stil, *anweisungen, regra*, regla*, regle*, regol*, *regeln,
    regels, regler, pravid*, reguł*, szabály*, säännöt, aturan, κανονες, قواعد, قوانین, כללים, नियम,
    convenc*, convenzioni, contraintes, consignes, vincoli, vorgaben, einschränkungen,
    *konventionen, *richtlinien, diretrizes, directrices, normas, padroes, estilo, principios,
    principes, restric*, praticas, practicas, pratiques, zasady, kural*, quy tắc, правил*,
    соглашени*, стиль, принцип*, ограничени*, 规则, 規則, 规范, 規範, 约定, 约束, 原则, 准则, 风格,
    要求, 必须, ルール, 規約, 方針, 原則, 制約, ガイドライン, スタイル, 규칙, 컨벤션, 원칙, 지침,
    스타일, 注意, 주의
"""
_TRAPS = """
    gotchas, pitfalls, traps, known issues, mistakes, armadilhas, problemas conhecidos, trampas,
    problemas conocidos, pieges, pieges connus, problemes connus, fallstricke, stolperfallen,
    bekannte probleme, известные проблемы, 已知问题, 陷阱, 既知の問題, 落とし穴
"""
_DECISIONS = """
    decision, decisions, decisao, decisoes, decisiones, entscheidungen, решения, 决策, 決定事項,
    결정
"""
_DESCRIPTION = """
    overview, about, summary, introduction, background, context, purpose, goal, goals, what this is,
    what is, what it does, how it works, architecture, structure, layout, organization, stack,
    technolog*, dependencies, libraries, tools, commands, scripts, setup, installation, install,
    prerequisites, getting started, quick start, usage, running, feature, features, functionality,
    capabilities, files, directories, folders, modules, components, packages, services, pages,
    routes, endpoints, schema, model, models, tables, flow, pipeline, configuration, environment,
    variables, deployment, integration*, status, state, history, roadmap, glossary, concepts,
    reference, references, resources, links, see also, implementation details, internals,
    limitations, troubleshooting, persona, role, expertise, you are, includes, contains, provides,
    supports, uses, has, consists, arquitectura, arquitetura, architektur, architettura, estructura,
    estrutura, *struktur, struttura, descri*, resumen, resumo, visao geral, apercu, presentation,
    überblick, übersicht, comandos, commandes, befehle, comandi, tecnolog*, funcionalidades,
    fonctionnalites, funktionen, archivos, arquivos, fichiers, dateien, dependencias, configura*,
    objetivo*, contexto, contexte, обзор, описание, о проекте, архитектур*, структур*, стек,
    команды, технологи*, файлы, запуск, 概述, 概要, 概览, 简介, 介绍, 背景, 目标, 目的, 架构, 结构,
    技术栈, 命令, 功能, 模块, 依赖, 配置, 环境, 目录, 参考, 角色, 構成, 構造, アーキテクチャ,
    スタック, コマンド, 機能, 環境, ディレクトリ, 개요, 구조, 아키텍처, 스택, 명령어, 기능, 환경
"""
# Ways of working: what is listed there is usually asked for, even without a verb.
_PRACTICE = """
    git, commit*, branch*, review*, pull request*, pr, prs, testing, tests, security, safety,
    workflow, error handling, errors, logging, comments, documentation, communication, formatting,
    quality, accessibility, language, critical, do, should, before, when, коммит*, 提交, 分支,
    コミット, ブランチ, 커밋, 브랜치
"""
# An aside or a decision is named by the last word: "Code examples", but not "Example apps must…".
_LAST = r"\W*+$"
# "If you don't have Docker" and "Files that never change" ban nothing.
_IN_PASSING = re.compile(
    r"\b(?:if|when|why|that|which|who|is|are)(?: \w++){0,2} (?:never|do not|don't) \w"
)
# A longer name is a sentence, and one may speak of rules without bringing any.
_MOST_WORDS_OF_A_HEADING = 6
_ANNOUNCES = """
    these, following, below, here, must, always, suivant*, seguinte*, siguiente*, folgend*
"""
_REMARK = re.compile(r"\([^()]*+\)|`[^`]*+`")


@lru_cache(maxsize=1024)
def topic_of(name: str) -> Topic | None:
    whole = folded_line(name[:200])
    text = _REMARK.sub("", whole)
    if any_of(_BAN).search(text) and not _IN_PASSING.search(text):
        return "ban"
    if any_of(_ASIDE, after=_LAST).search(text) or any_of(_ASIDE_OF, r"^\W*+").match(text):
        return "aside"
    if any_of(_TRAPS, after=_LAST).search(text):
        return "traps"
    if any_of(_DECISIONS, after=_LAST).search(text):
        return "decisions"
    # "Version constraint syntax" and "CSS styles" are not about rules, hence the plurals.
    if _names_rules(whole):
        return "rules"
    if any_of(_DESCRIPTION).search(text):
        return "description"
    return "practice" if any_of(_PRACTICE).search(whole) else None


def _names_rules(name: str) -> bool:
    """A sentence does so with its first or last words, or by pointing at what follows."""
    words = name.split()
    if len(words) > _MOST_WORDS_OF_A_HEADING and not any_of(_ANNOUNCES).search(name):
        name = " ".join([*words[:3], *_REMARK.sub("", name).split()[-2:], *_REMARK.findall(name)])
    return bool(any_of(_RULES).search(name))
