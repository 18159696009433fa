"""One HTML file that holds its own style, script and data, and can load nothing else."""

import json
from base64 import b64encode
from hashlib import sha256
from html import escape
from importlib.resources import files
from typing import Any

from gatejudge.reports.wording import printable

_PAGE = """\
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<link rel="icon" href="data:,">
<style>{style}</style>
</head>
<body>
<noscript><p>{title}. The rest of this page needs JavaScript, which is off or blocked here.
If a CI server shows the page, download it and open the file.</p></noscript>
{body}
<script type="application/json" id="data">{data}</script>
<script type="module">{script}</script>
</body>
</html>
"""


def render_page(name: str, title: str, data: Any) -> str:
    """Join pages/base.css, NAME.html (the body), NAME.css, NAME.js and any NAME.PART.js into one page.

    The scripts run as one module, NAME.js last, and find `data` as JSON in the element `#data`. The policy
    admits no other script or style, so no `onclick=` and no `style=`; a script may set `element.style`.
    """
    assets = {each.name: each.read_text("utf-8") for each in (files(__package__) / "pages").iterdir()}
    parts = sorted(each for each in assets if each.startswith(f"{name}.") and each.endswith(".js"))
    script = "\n".join(assets[part] for part in sorted(parts, key=lambda part: part == f"{name}.js"))
    style = assets["base.css"] + assets[f"{name}.css"]
    policy = (
        f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    return _PAGE.format(
        policy=policy,
        title=escape(printable(title)),
        style=style,
        body=assets[f"{name}.html"],
        data=embedded(data),
        script=script,
    )


def embedded(data: Any) -> str:
    """Spell JSON that can't end its element. NaN and Infinity, which browsers refuse, become text."""
    finite = json.loads(json.dumps(data), parse_constant=str)
    text = json.dumps(finite, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    return text.encode(errors="backslashreplace").decode()


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
