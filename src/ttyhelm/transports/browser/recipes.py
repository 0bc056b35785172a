"""What is particular to one kind of page: how its terminal is opened, typed into and closed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ttyhelm.api.errors import BadConfig

SCRIPTS = Path(__file__).with_name("scripts")


@dataclass(frozen=True)
class Recipe:
    script: Path  # one JavaScript object; docs/browser.md lists its methods
    framing: Literal["exact", "verbatim"] = "exact"

    def source(self) -> str:
        try:
            return self.script.read_text(encoding="utf-8-sig", errors="replace").strip().removesuffix(";")
        except OSError as error:
            message = f"cannot read the recipe {self.script}: {error.strerror}"
            raise BadConfig(message, "correct `recipe` in config.toml") from None


RECIPES = {
    "jupyterlab": Recipe(SCRIPTS / "jupyterlab.js"),
    "drogo": Recipe(SCRIPTS / "drogo.js", framing="verbatim"),
    "cockpit": Recipe(SCRIPTS / "cockpit.js"),
    "wetty": Recipe(SCRIPTS / "wetty.js"),
}


def find_recipe(name: str) -> Recipe:
    """One of ours by its name, or the user's own by its path."""
    if name in RECIPES:
        return RECIPES[name]
    path = Path(name).expanduser()
    if path.suffix == ".js" and path.is_absolute():
        return Recipe(path)
    raise BadConfig(
        f"there is no recipe {name!r}", f"use {', '.join(RECIPES)} or the full path of a .js file"
    )
