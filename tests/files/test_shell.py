"""shell() with real programs: on an overlay, on a copy, and on the host."""

import os
import pickle
import random
import signal
import subprocess
import sys
import tempfile
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest
from folders import on_disk
from scenes import PATIENCE, batches, outcomes, python
from shells import n_sleeping, outputs, shell_agent, wait_until

from agentnb import Agent, Approve, Reject, RunError, Store, Study, StudyChanged, Task, pause_on
from agentnb.files import Folder, shell
from agentnb.files.bubblewrap import sandbox as bubblewrap
from agentnb.files.commands import CutOutput
from agentnb.models import call

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is for Linux")

FILES = {"a": "1\n", "d/b": "2\n", "d/e/c": "3\n"}


@pytest.fixture(params=["overlay", "copy", "host"])
def sandbox(request, monkeypatch):
    if request.param == "copy":
        monkeypatch.setitem(bubblewrap._overlay_works_in, tempfile.gettempdir(), False)
    return None if request.param == "host" else "bubblewrap"


@pytest.fixture
def seconds():
    """A length of sleep that no other test has."""
    return f"600.{random.SystemRandom().randrange(10**9)}"


def three_sleepers(seconds):
    return f"sleep {seconds} & (setsid sleep {seconds} >/dev/null 2>&1 &); sleep {seconds}"


def run_commands(sandbox, *commands, **options):
    return shell_agent(shell(sandbox, **options), *commands, files=FILES).run("Go.")


def test_a_command_that_fails_is_an_ok_result_that_says_so_and_keeps_its_changes(sandbox):
    run = run_commands(sandbox, "echo out; echo err >&2; echo 2 >> a; exit 3", "true", "cat")
    assert outcomes(run) == ["ok"] * 3
    assert outputs(run) == ["out\nerr\n[Exit code 3.]", "[No output.]", "[No output.]"]
    assert run.state["files"]["a"] == b"1\n2\n"


def test_a_command_that_is_killed_has_the_exit_code_that_a_shell_gives(sandbox):
    assert outputs(run_commands(sandbox, "kill -9 $$"))[0].endswith("[Exit code 137.]")


def test_each_call_of_a_batch_sees_the_files_that_those_before_it_left():
    batch = [call("shell", command="echo x >> a; cat a")] * 2
    run = Agent(batches(batch), [shell()], slots={"files": Folder(FILES)}).run("Go.")
    assert outputs(run) == ["1\nx\n", "1\nx\nx\n"]


def test_the_rejected_arm_keeps_its_files():
    pause = shell_agent(shell(), "rm -r d", files=FILES, gate=pause_on("shell")).run("Go.")
    arms = pause.compare(yes=Approve(), no=Reject())
    assert list(arms["yes"].state["files"]) == ["a"]
    assert list(arms["no"].state["files"]) == list(FILES)


SEQUENCES = {
    "a folder remade": ["rm -r d; mkdir -p d/e; echo new > d/e/n", "echo back > d/b"],
    "a folder remade later": ["rm -r d", "mkdir d", "mkdir d/e", "rmdir d/e"],
    "a folder and a file swap": ["rm -r d a; mkdir a; touch d a/x", "rm -r a d; mkdir d; touch a"],
    "a folder moved": ["mv d moved", "mv moved/e d"],
    "links": ["ln -s d l; ln -s nowhere broken; rm -r d/e; ln -s .. d/e", "rm l; mkdir l"],
    "hard links": ["ln a twin; echo more >> twin", "rm twin"],
    "modes": ["chmod +x a d/b", "chmod -x a"],
    "made and removed": ["mkdir n; touch n/x", "rm n/x", "rmdir n"],
    "odd names": ["touch $'\\xff' 'a b' $'x\\ny' .wh.a", "rm $'\\xff'"],
}


@pytest.mark.parametrize("commands", SEQUENCES.values(), ids=SEQUENCES)
def test_the_folder_is_what_the_same_commands_leave_in_a_plain_copy(sandbox, commands, tmp_path):
    look = "find . -printf '%p %y %l\\n' | LC_ALL=C sort"
    commands = [step for command in commands for step in (command, look)]
    plain = Folder(FILES).init.export(tmp_path / "plain")
    printed = [
        subprocess.check_output(["bash", "-c", command], cwd=plain).decode(errors="replace")
        for command in commands
    ]
    run = run_commands(sandbox, *commands)
    assert outputs(run)[1::2] == printed[1::2]
    assert on_disk(run.state["files"].export(tmp_path / "ours")) == on_disk(plain)


def test_a_file_that_is_only_touched_or_written_back_is_no_write(sandbox):
    run = run_commands(sandbox, "touch a d; echo 2 > d/b; chmod g+w a; rm a; echo 1 > a")
    assert outcomes(run) == ["ok"]
    assert run.conversation.store.frames.writes.empty


def test_files_that_were_made_unreadable_are_kept(sandbox):
    run = run_commands(sandbox, "echo x > d/e/n; chmod 000 d/e/n a d/e d .", "cat d/e/n")
    assert outputs(run)[1] == "x\n"
    assert set(run.state["files"]) == {*FILES, "d/e/n"}


def test_times_show_the_order_of_writes_and_not_the_clock(sandbox):
    run = run_commands(sandbox, "echo > d/b", "echo > n", "stat -c %Y . a d d/b n")
    assert [int(time) - 1_577_836_800 for time in outputs(run)[2].split()] == [0, 0, 0, 2, 4]


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("mkfifo d/p", "'d/p' is a named pipe"),
        (
            f"{sys.executable} -Sc \"from socket import *; socket(AF_UNIX).bind('s')\"",
            "'s' is a socket",
        ),
        ("truncate -s 500000001 huge", "huge (500,000,001 bytes)"),
        ("n=$(printf %0200d 0); for i in {1..25}; do mkdir $n; cd $n; done", "is too long"),
    ],
)
def test_what_a_folder_cannot_hold_is_refused_by_name(sandbox, command, named):
    run = run_commands(sandbox, f"rm a; echo said; {command}")
    [text] = outputs(run)
    assert outcomes(run) == ["error"]
    assert named in text
    assert "said" in text
    assert "agentnb-scratch" not in text
    assert list(run.state["files"]) == list(FILES)


def test_a_huge_output_is_cut_and_never_held(sandbox):
    agent = shell_agent(
        shell(sandbox, max_output=10), "echo start; head -c 50M /dev/zero; echo end"
    )
    run_commands(sandbox, "true")  # imports are not counted
    tracemalloc.start()
    run = agent.run("Go.")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert outputs(run) == ["start\n[Output cut: 52,428,800 bytes are left out here.]\n\0end\n"]
    assert peak < 10_000_000


@pytest.mark.parametrize("limit", [1, 2, 5, 6, 7])
def test_output_is_cut_the_same_however_it_arrives(limit):
    whole = CutOutput(limit)
    whole.add("abcéf".encode())
    in_pieces = CutOutput(limit)
    for byte in "abcéf".encode():
        in_pieces.add(bytes([byte]))
    assert whole.text() == in_pieces.text()
    assert (whole.text() == "abcéf") == (limit >= 6)


@pytest.mark.parametrize("limit", [60, 100])
def test_a_cut_never_leaves_part_of_a_key(limit, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-proj-" + "Zq7Xw9" * 8)
    command = "echo key=$OPENAI_API_KEY; seq 100; echo $OPENAI_API_KEY end"
    [text] = outputs(run_commands(None, command, max_output=limit))
    assert "Output cut" in text
    assert "Zq7" not in text


def test_background_processes_end_with_the_command(sandbox, seconds):
    start = f"(setsid sh -c 'touch up; exec sleep {seconds}' &); sleep {seconds} &"
    run = run_commands(sandbox, f"{start} until test -e up; do sleep 0.01; done")
    assert outcomes(run) == ["ok"]
    assert n_sleeping(seconds) == 0


def test_a_timeout_writes_nothing_and_ends_every_process(sandbox, seconds):
    run = run_commands(sandbox, f"rm a; {three_sleepers(seconds)}", timeout=0.3)
    assert outcomes(run) == ["timeout"]
    assert "a" in run.state["files"]
    wait_until(lambda: n_sleeping(seconds) == 0)


def test_stopping_a_conversation_ends_every_process(sandbox, seconds):
    agent = shell_agent(shell(sandbox), f"rm a; {three_sleepers(seconds)}", files=FILES)
    conversation = agent.conversation()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(conversation.send, "Go.")
        wait_until(lambda: n_sleeping(seconds) == 3)
        conversation.stop()
        run = running.result(PATIENCE)
    assert run.status == "cancelled"
    assert "a" in run.state["files"]
    wait_until(lambda: n_sleeping(seconds) == 0)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("kind", ["bubblewrap", None])
def test_an_interrupt_or_the_kernels_death_ends_every_process(
    kind, ending, seconds, tmp_path, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # for what a killed kernel leaves
    code = f"""
        import signal
        from shells import shell_agent
        from agentnb.files import shell
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            shell_agent(shell({kind!r}), sys.argv[1]).run("Go.")
        except KeyboardInterrupt:
            sys.stdin.read()
    """
    with python(code, three_sleepers(seconds)) as kernel:
        wait_until(lambda: n_sleeping(seconds) == 3)
        kernel.send_signal(ending)
        wait_until(lambda: n_sleeping(seconds) == 0)


def test_only_the_host_shell_is_external():
    assert [shell(kind).external for kind in ("bubblewrap", None)] == [False, True]


def test_slot_chooses_among_folders():
    slots = {"one": Folder({"x": "1"}), "two": Folder({"x": "2"})}
    model = batches(call("sh", command="cat x; rm x"))
    run = Agent(model, [shell(slot="two", name="sh")], slots=slots).run("Go.")
    assert outputs(run) == ["2"]
    assert [list(run.state[name]) for name in slots] == [["x"], []]
    with pytest.raises(RunError, match="several folders"):
        Agent(model, [shell(name="sh")], slots=slots).run("Go.")


def test_the_tool_pickles():
    copied = pickle.loads(pickle.dumps(shell(max_output=4)))
    assert outputs(shell_agent(copied, "echo abcdef").run("Go."))[0].startswith("ab\n[Output cut")


def test_a_study_goes_on_with_the_same_shell_and_notices_another():
    store = Store()

    def study_with(tool):
        agent = shell_agent(tool, "echo x", gate=pause_on("shell"), store=store)
        Study(agent, [Task("Go.")], {"yes": Approve()}, name="s", repeats=1).run(resume=True)

    study_with(shell())
    study_with(shell())
    for other in (shell(None), shell(max_output=5), shell(timeout=5)):
        with pytest.raises(StudyChanged):
            study_with(other)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sandbox": "docker"}, "not 'docker'"),
        ({"sandbox": False}, "not False"),
        ({"timeout": 0}, "timeout"),
        ({"max_output": 0}, "max_output"),
        ({"read_only": "/"}, "would cover"),
        ({"read_only": ["no/such/path"]}, "does not exist"),
        ({"read_only": ""}, "list of paths"),
        ({"read_only": [3]}, "list of paths"),
        ({"read_only": os.__file__, "sandbox": None}, "is for"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises((ValueError, TypeError, FileNotFoundError), match=message):
        shell(**options)


def test_a_command_that_no_program_could_be_given_is_an_error_for_the_model():
    run = run_commands("bubblewrap", "echo \0", "#" * 200_000)
    assert outcomes(run) == ["error", "error"]
    assert "NUL" in outputs(run)[0]
    assert "200,000 bytes" in outputs(run)[1]
