import pytest

CASES = [
    ("mat", ["matrix"]),
    ("matrix ex", ["expand"]),
    ("matrix expand --dial", ["--dialect"]),
    ("check . --format sa", ["sarif"]),
    ("ops check . --ker", ["--kernels"]),
]


@pytest.mark.parametrize(("typed", "offered"), CASES)
def test_bash(cli, run, work, typed, offered):
    cli("completion", "bash", "-o", "script")
    press_tab = f"COMP_WORDS=(kernelwright {typed}); COMP_CWORD={len(typed.split())}; _kernelwright"
    assert run("bash", "-c", f'source ./script; {press_tab}; echo "${{COMPREPLY[@]}}"').split() == offered


@pytest.mark.parametrize(("typed", "offered"), CASES)
def test_fish(cli, run, work, typed, offered):
    cli("completion", "fish", "-o", "script")
    assert (
        run("fish", "--no-config", "-c", f"source script; complete -C 'kernelwright {typed}'").split()
        == offered
    )


def test_zsh_registers_the_function(cli, run, work, monkeypatch):
    monkeypatch.setenv("ZDOTDIR", str(work))
    cli("completion", "zsh", "-o", "script")
    assert "_kernelwright" in run("zsh", "-f", "-c", "source ./script; print -r -- $_comps[kernelwright]")
