"""`wt skill install`."""

from ttyhelm.skills import installer, shipped_skills


def states(wt, *options):
    return {copy["path"]: copy["state"] for copy in wt.json("skill", "install", *options)["skills"]}


def test_they_go_where_the_agents_look(wt):
    assert list(states(wt).values()) == ["installed"] * 6
    assert set(states(wt).values()) == {"unchanged"}
    states(wt, "--project")
    states(wt, "--dir", "chosen")
    states(wt.with_env(CLAUDE_CONFIG_DIR=str(wt.home / "moved")))
    usual = [root / agent / "skills" for root in (wt.home, wt.cwd) for agent in (".claude", ".agents")]
    for folder in [*usual, wt.cwd / "chosen", wt.home / "moved/skills"]:
        for name, source in shipped_skills().items():
            assert (folder / name / "SKILL.md").read_text() == source.read_text()


def test_an_upgrade_updates_our_copies_and_keeps_the_users(wt, tmp_path, monkeypatch):
    older = tmp_path / "SKILL.md"
    older.write_text("an older release's text")
    monkeypatch.setattr(installer, "shipped_skills", lambda: {"ttyhelm": older})
    installer.install_skills(installer.user_folders())
    edited, unedited = (folder / "ttyhelm/SKILL.md" for folder in installer.user_folders())
    edited.write_text("my edit")
    own = wt.home / ".agents/skills/ttyhelm-gpu-hang/SKILL.md"
    own.parent.mkdir()
    own.write_text("my own")
    linked = wt.home / ".agents/skills/ttyhelm-core-dump/SKILL.md"
    linked.parent.mkdir()
    linked.symlink_to(tmp_path / "dotfiles")

    found = states(wt)
    assert [found[str(path)] for path in (unedited, edited, own, linked)] == ["updated", *["kept"] * 3]
    assert "have your edits" in wt("skill", "install").stderr
    assert unedited.read_text() == shipped_skills()["ttyhelm"].read_text()
    assert (edited.read_text(), own.read_text(), linked.is_symlink()) == ("my edit", "my own", True)


def test_a_folder_that_cannot_be_made_is_named(wt):
    (wt.home / ".claude").touch()
    error = wt.error("skill", "install")
    assert error["code"] == "storage_failed" and ".claude/skills" in error["message"]
