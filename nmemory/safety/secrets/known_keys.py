"""Finds secrets that show what they are: keys with a known prefix, and private key blocks.

The prefixes and lengths are their issuers' own, most of them as gitleaks' rule set lists them.
"""

from nmemory.safety.secrets.secret_values import looks_random
from nmemory.text.patterns import Span, compiled

# Every format holds a run of 20 letters, digits, underscores or hyphens. This marks them with 1.
_IN_RUN = bytes(chr(byte).isalnum() or byte in b"_-" for byte in range(256))
_RUN = b"\1" * 20

# A length is the least that counts: the match goes on to the end of the word.
_FORMATS = r"""
    (?:AKIA|ASIA|ABIA|ACCA) [A-Z0-9]{16} (?![A-Za-z0-9])             # AWS
  | gh[pousr]_ [A-Za-z0-9]{20} | github_pat_ \w{22}                     # GitHub
  | gl(?:pat|dt|rt|ptt|cbt|soat|oas|ft|imt|ffct|agent)- [\w-]{20} (?:[\w.-]*[\w-])?   # GitLab
  | sk-(?:ant|proj|svcacct|admin|or-v1|live|test)- [\w-]{16}            # Anthropic, OpenAI
  | sk- [A-Za-z0-9]{20} | sk- (?=[\w-]{0,40}\d) (?=[\w-]{0,40}[A-Z]) [\w-]{32}
  | [sr]k_(?:live|test|prod)_ [A-Za-z0-9]{16} | whsec_ [A-Za-z0-9+/=]{24,}+     # Stripe
  | (?:xox[abeoprs]|xapp)- \d[\w-]{14}                                  # Slack
  | AIza [\w-]{30} | GOCSPX- [\w-]{20} | ya29\. [\w-]{20} (?:[\w.-]*[\w-])?     # Google
  | npm_ [A-Za-z0-9]{30} | pypi-Ag [\w-]{40} | rubygems_ [0-9a-f]{40}   # package registries
  | dckr_pat_ [\w-]{20}                                                 # Docker
  | hf_ [A-Za-z0-9]{30}                                                 # Hugging Face
  | gsk_ [A-Za-z0-9]{40} | r8_ [A-Za-z0-9]{35}                          # Groq, Replicate
  | (?:xai|pplx)- [A-Za-z0-9]{40}                                       # xAI, Perplexity
  | SG\. [\w-]{20,24} \. [\w-]{39}                                      # SendGrid
  | do[opr]_v1_ [0-9a-f]{60} | dapi [0-9a-f]{32}                        # DigitalOcean, Databricks
  | shp(?:at|ca|pa|ss)_ [0-9a-fA-F]{32}                                 # Shopify
  | hv[sb]\. [\w-]{24} | [A-Za-z0-9]{14} \.atlasv1\. [\w=-]{60,}+       # Vault, Terraform
  | lin_api_ [A-Za-z0-9]{32} | ntn_ [A-Za-z0-9]{40}                     # Linear, Notion
  | tskey- [a-z]{3,8} - [\w-]{20} | AGE-SECRET-KEY-1 [A-Z0-9]{50}       # Tailscale, age
  | sbp_ [0-9a-f]{40} | sb_secret_ [\w-]{20}                            # Supabase
  | glsa_ \w{32} | ATATT3 [\w=-]{40,}+                                  # Grafana, Atlassian
  | (?:bot)? \d{8,10} :AA [\w-]{33}                                     # Telegram
  | [\w~.]{3} \dQ~ [\w~.-]{31,34}                                       # Microsoft Entra
  | SK [0-9a-f]{32} | key- [0-9a-f]{32} | [0-9a-f]{32} -us\d            # Twilio, Mailgun, Mailchimp
  | eyJ [\w-]{8,2000}+ \. [\w-]*+ (?:\.[\w-]++){1,3}                    # JWT and JWE
"""
# These could also start an ordinary name, so what follows must look random.
_PREFIXES = r"""
    ops_ | LTAI | dp\.(?:pt|st|ct|sa)\.                     # 1Password, Alibaba, Doppler
  | dt0c01\. | fo1_ | fm2_ | glc_ | GR1348941               # Dynatrace, Fly.io, Grafana, GitLab
  | api_org_ | NRAK- | NRII- | sha256~                      # Hugging Face, New Relic, OpenShift
  | pscale_(?:tkn|pw|oauth)_ | PMAK- | pnu_ | pul-          # PlanetScale, Postman, Prefect, Pulumi
  | xkeysib- | sntry[su]_ | sgp_ | sq0(?:atp|csp)-          # Brevo, Sentry, Sourcegraph, Square
"""
# A key starts a word, or follows an escape as in a JSON string or a URL.
_START = r"(?: (?<![A-Za-z0-9-]) | (?<=[^\w-]-) | (?<=^-) | (?<=\\[nrt]) | (?<=%[23][0-9A-F]) )"
_KEY = rf"""{_START} (?:
    (?:{_FORMATS}) [\w-]*+ | (?:{_PREFIXES}) (?P<random> [\w+/=-]{{20,}}+ (?>(?:\.[\w-]{{20,}}+)*) )
)"""
# Whoever knows such an address can post to it.
_WEBHOOK = r"""
    (?: hooks\.slack\.com/(?:services|triggers)/\w++/\w++ | discord(?:app)?\.com/api/webhooks/\d++
    | /IncomingWebhook ) / ([\w-]{20,}+)
"""

# What stands between the lines of a key pasted into JSON, source code, a comment or a quote.
_GAP = r"""(?>(?: [\s"'+,>\#] | \\[nr] )*)"""
_PRIVATE_KEY = rf"""
    -----BEGIN\ [A-Z0-9\ ]{{0,20}} PRIVATE\ KEY (?:\ BLOCK)? -----
    (?>(?: {_GAP} (?:Proc-Type|DEK-Info|Version|Comment):\ [^\n\\]{{0,100}}+ ){{0,4}})
    (?= {_GAP} [A-Za-z0-9+/]{{8}} )
    (?: (?>(?: {_GAP} (?>(?:[A-Za-z0-9/=.…]|\\/)+) )+) {_GAP} -----END\ [A-Z0-9\ ]{{1,40}} -----
      | (?>(?: {_GAP} [A-Za-z0-9+/=]{{16,}}+ )+)        # cut short: up to the prose that follows
    )
"""


def key_spans(text: str) -> list[Span]:
    """Return the spans of the known API keys, webhook secrets and private keys in a text."""
    spans: list[Span] = []
    if "PRIVATE KEY" in text:
        spans += (block.span() for block in compiled(_PRIVATE_KEY).finditer(text))
    classes = text.encode("ascii", "replace").translate(_IN_RUN)
    if (first := classes.find(_RUN)) < 0:
        return spans
    # The pattern is slow, so it reads only from the first word with such a run to the last.
    start, end = text.rfind(" ", 0, first) + 1, f"{text} ".find(" ", classes.rfind(_RUN))
    for match in compiled(_KEY).finditer(text, start, end):
        if match["random"] is None or looks_random(match["random"]):
            spans.append(match.span())
    if "hook" in text:
        spans += (match.span(1) for match in compiled(_WEBHOOK).finditer(text))
    return spans
