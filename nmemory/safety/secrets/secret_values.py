"""What sort of thing a value is: a reference, a description, code, or perhaps a secret."""

from nmemory.safety.secrets.randomness import is_compound_name, is_hexadecimal, looks_random
from nmemory.safety.secrets.secret_names import Name, Strength
from nmemory.text.patterns import compiled

MARKER = "[masked]"

# Points to a secret that is kept elsewhere.
_REFERENCE = r"""
    \$\{ [\w\ .{]{1,80}+ (?:[}:(\[-]|$)                         # ${TOKEN}, ${{ secrets.TOKEN }}
  | \$\( [a-z<][a-z./-]*+ (?:[\s)]|$) | \$\(\w++\)              # $(cat token), $(TOKEN)
  | \$ (?: [A-Z_][A-Z0-9_]*+ | [a-z_]++ | \d | env:\w++ )       # $TOKEN, alone or in a path
       (?: $ | [/:"'\\] \$?[A-Za-z_./"]*+$ )
  | [\#%]?\{\{?+ [\w.\ :!\[\]'"()-]*+ (?:\}++$|$)               # {token}, {{ token }}, #{token}
  | \{% | <%=? | <\?php                                         # other templates
  | < [\w\ .:|/-]++ >? $ | \[ [A-Za-z_\ .|-]++ \]? $            # <your key>, [password]
  | \W? % (?:\(\w++\))? [sdrvq] (?:\W?$|\\n)                    # %s, %(token)s
  | %\w++%$ | @[A-Za-z_.]++@$ | [A-Z]++\d? (?>(?:_[A-Z]++\d?)+) $  # %TOKEN%, @TOKEN@, API_TOKEN
  | (?:env|file|vault|ssm|secret|ref\+\w++): | ENC[(\[] | ![A-Za-z]++$      # secret managers
"""
_LOCATION = r"""
    [a-z][a-z0-9+]{1,15}+ :// | //[a-z]++[.:/] | arn:aws                    # a URL or an ARN
  | [A-Z]:\\[A-Za-z\\][a-z]{2} | (?:~|\.\.?)/ [\w./-]*+ $                   # a path
  | / (?: [a-z_.-]{2,}+ | Users | Volumes | Library ) (?: /[\w./@~+-]*+ )? $
  | [a-z]{3,}+ / [a-z0-9_.-]{2,}+ / [\w./-]*+ $
  | [\w./-]{1,200} \. (?:pem|key|pub|crt|p12|jks|json|txt|csv|ya?ml|toml|env|py|[jt]s|md)
    (?::[\d-]++)? $                                                         # a file, or its lines
  | (?>(?:[a-z0-9-]++\.)+) (?:com|org|net|io|dev|cloud|internal) $             # a host
  | [\w.+-]++ @ [a-z-]++ (?>(?:\.[a-z]{2,}+)+) $                               # an e-mail address
"""
# Stands in for a secret in an example.
_STAND_IN = r"""(?i:
    (?:your|insert|replace|enter) [\ _-] | \W*+$ | [x*.…_-]++$ | .{0,12} (?:\.\.\.|…|xxxx|\*\*\*) $
  | (?: pass(?:word|wd|phrase)? | pwd? | token | api.?key | key | senha | redacted | masked ) $
)"""
# Says something about a secret: its type, its state or its algorithm.
_DESCRIPTION = r"""(?i:
    none|null|nil|true|false|yes|no|on|off|undefined|empty|unset|required|optional|hidden
  | &?(?:'\w\ )? (?:str|string|text|bytes|int|bool|boolean|any|object|number|secretstr) [?!]?
  | (?:u?int|float)\d++array | a(?:128|192|256)(?:cbc|gcm|kw)[\w-]*+
  | read|write|inherit|unknown|default|missing|invalid|expired|rotated|revoked|changed|unchanged
  | hashed|encrypted|tbd|todo|n/a|bearer|basic|bcrypt|scrypt|b64enc|1password|always|never
  | (?:(?:hmac|scram|pbkdf2)[-_]?)?
    (?: base|sha|md|utf|aes|argon|pbkdf|pkcs\#?|oauth|[rhep]s|ed|rsa|secp|chacha|u?int|x|v|erc )
    -? \d[\d.]*+ (?:id|url|[kr]1|k|gcm|cbc|'?e?d)? (?>(?:-[a-z]++\d*+)*)
  | \d++\+?-? (?:bytes?|bits?|chars?|characters?|digits?|days?|hours?|[smhd])
  | [a-z]++ - (?:[a-z]+ed|only|specific|side|time|use)
  | ghsa (?:-\w{4}){3}                                                    # an advisory
  | \d{4}-\d\d-\d\d [\dT:.Z+-]*+                                           # a date
)"""
_CODE = r"""
    \( | \[ | \{ | [*&@:!_$-]*+ (?:
        [A-Za-z][\w.:]*+ (?: [(\[<{] | -> | \?\. )      # a call, a subscript or a generic type
      | [A-Za-z_]++\d? (?>(?: (?:\.|::) [A-Za-z_]\w*+ )+) !?$          # an attribute
      | [A-Za-z]++\d? (?>(?: _++ [A-Za-z]*+ \d? )+) $                  # a snake_case name
      | [\w.]{0,60}? (?:Password|Token|Secret|Key|pass|token|secret|key) [A-Za-z]*+ \d?$
    )
"""
# Code in which abbreviations and symbols could pass for randomness.
_TERSE_CODE = r"""
    [*&!]? (?>(?:[a-z_]++\d{0,3}+\.){0,4}) [a-z_]++\d{0,3}+[a-z_]*+ [(\[]      # b64(pw), cfg["pw"]
    (?: [a-z_.]*+ [\d:+-]{0,3}+ | ["'][\w.-]*+["']? (?>(?:\]\[["'][\w.-]*+["']?)*) ) [)\],;:]*+ $
  | [A-Za-z_]{3,}+\d{0,3}+ (?>(?: \. [A-Za-z_]{3,}+ )+) [(\[]                  # pbkdf2.Key(
  | (?:this|self)\.
  | \(? [a-z]++=\w++ (?>(?: ,[a-z]++=\w++ )+) [).]*+ $                         # (m=64,t=3)
"""
# Two of these make a regular expression or a template, which are as odd as any secret.
_PATTERN_SYNTAX = r"""
    \\[wsdrn.\[\]()] | \\[xu][0-9a-fA-F]{2} | %[0-9a-f]{2}(?=%)             # escapes
  | \(\?[:=!P] | [\])][+*?] | \[\^ | \[(?=a-|A-|0-) | a-z | A-Z | 0-9       # groups and ranges
  | \{_?[a-z]{2,}+\}                                                        # a field to fill
"""
# A letter, and a digit or a symbol between letters. A `=` or `/` makes it a setting or a path.
_CHOSEN_PASSWORD = r"(?= .*\d | .*\w[!@$\#]\w ) (?= .*[^\x00-@\[-`{-~] ) [^\s=/]{6,}+"
# As Kubernetes names a pod, or a cache its entries.
_LOWERCASE_ID = r"[a-z][a-z0-9]*+ (?>(?:[-:/][a-z0-9]++)+)"


def is_placeholder(value: str) -> bool:
    """Whether a value only points to a secret, stands in for one or describes one."""
    return bool(
        MARKER[:-1] in value
        or compiled(_STAND_IN).match(value)
        or (compiled(_REFERENCE).match(value) and not _is_wrapped_secret(value))
        or is_location(value)
        or compiled(_DESCRIPTION).fullmatch(value)
    )


def is_location(value: str) -> bool:
    return compiled(_LOCATION).match(value) is not None


def _is_wrapped_secret(value: str) -> bool:
    """A password may start with a bracket, and people keep the brackets of `<your key>`."""
    return value[0] in "<[{" and looks_random(value.strip("<>[]{}"))


def is_code(value: str) -> bool:
    return compiled(_CODE).match(value) is not None


def is_generated(value: str) -> bool:
    """Whether a value is random enough to be a secret even where its name proves little."""
    return looks_random(value) and not is_placeholder(value) and not _is_terse_code(value)


def _is_terse_code(value: str) -> bool:
    is_pattern = len(compiled(_PATTERN_SYNTAX).findall(value)) > 1 + len(value) // 40
    return is_pattern or (len(value) < 40 and compiled(_TERSE_CODE).match(value) is not None)


def is_chosen_password(value: str) -> bool:
    """Whether a value is like `hunter2` or `Summer2024!`, and unlike `ERC-1155` or a word."""
    return compiled(_CHOSEN_PASSWORD).fullmatch(value) is not None and not (
        is_compound_name(value) or is_code(value) or is_placeholder(value)
    )


def is_prefixed_id(value: str) -> bool:
    """Whether a random string starts by naming its sort, as Stripe's `cus_...` does."""
    prefixed = compiled(rf"[a-z]{{2,8}}_[A-Za-z0-9]++ | {_LOWERCASE_ID}").fullmatch(value)
    return prefixed is not None and not is_hexadecimal(value)


def is_more_than_id(generated: str, name: Name) -> bool:
    """After a weak name a random string is most often an id, unless it is long."""
    if name.strength >= Strength.SECRET:
        return True
    if is_hexadecimal(generated):
        if name.word.startswith("sess"):
            # Agents' sessions are known by a UUID, and notes cite them.
            return name.strength > Strength.HINT and "-" not in generated
        # A GPG key's id has 16 digits.
        return len(generated) >= (20 if name.word == "key" else 12)
    if name.strength > Strength.HINT:
        return True
    return len(generated) >= 12 and not compiled(_LOWERCASE_ID).fullmatch(generated)
