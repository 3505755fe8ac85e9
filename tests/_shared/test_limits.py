import pytest

from coopcut._shared import limits


@pytest.mark.parametrize(
    ("line", "folder", "limit", "usage", "cache"),
    [
        ("0::/job/step", "job", "memory.max", "memory.current", "inactive_file"),
        (
            "4:memory:/docker/a",
            "memory",
            "memory.limit_in_bytes",
            "memory.usage_in_bytes",
            "total_inactive_file",
        ),
    ],
)
def test_free_memory_is_within_a_containers_limit(
    tmp_path, monkeypatch, line, folder, limit, usage, cache
):
    (tmp_path / "own").write_text(f"9:cpu:/\n{line}\n")
    (tmp_path / folder / "step").mkdir(parents=True)
    files = {limit: "5000", usage: "3000", "memory.stat": f"{cache} 500\n", f"step/{limit}": "max"}
    for name, text in files.items():
        (tmp_path / folder / name).write_text(text)
    monkeypatch.setattr(limits, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(limits, "GROUPS", tmp_path)
    assert limits.available_memory() == 2500
