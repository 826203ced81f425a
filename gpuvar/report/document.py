"""Puts the page's files and its data together."""

import json
from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from string import Template
from typing import Any

from gpuvar.io.containers.cells import FORMULA

PAGE = Path(__file__).with_name("page")
SCRIPTS = ("data", "chart", "labels", "overview", "scores", "curves", "browser", "main")


def document(data: dict[str, Any]) -> bytes:
    """Users' text is in the JSON alone, where no `<` is left to end the element that holds it.

    The scripts write it as text, and the page's policy forbids other scripts and all requests.
    """
    script = "\n".join((PAGE / f"{name}.js").read_text("utf-8") for name in SCRIPTS)
    # Labels that the browser keeps must not come back for other stars that have the same ids.
    stars = [data["stars"]["id"], data["classes"], data["curves"]["mag"]["low"]]
    identity = sha256(json.dumps(stars).encode()).hexdigest()
    data = data | {"identity": identity, "formula": FORMULA}
    return (
        Template((PAGE / "index.html").read_text("utf-8"))
        .substitute(
            style=(PAGE / "style.css").read_text("utf-8"),
            script=script,
            script_hash=b64encode(sha256(script.encode()).digest()).decode(),
            data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", r"\u003c"),
        )
        .encode()
    )
