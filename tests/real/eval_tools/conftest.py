import os
import shutil

import pytest

from makegood.sandbox.model import StandInModel
from makegood.sandbox.process import LOOPBACK, Process
from makegood.sandbox.redis import redis_binary
from makegood.sandbox.server import Response, Server, encode
from support import eval_tools, installs


class ChatModel(Server):
    """Gives its `replies` in turn, in the shape of OpenAI's chat completions. It is no proxy."""

    def __init__(self):
        self.replies, self.asked = [], []
        super().__init__(0)

    def _answer(self, incoming):
        if incoming.path != "/v1/chat/completions" or not self.replies:
            return self._error(400, "Nothing is planned for this request.")
        self.asked.append(incoming.body.decode())
        message = {"role": "assistant", "content": self.replies.pop(0)}
        choice = {"index": 0, "finish_reason": "stop", "message": message}
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        head = {"id": "chat", "object": "chat.completion", "created": 0, "model": "scripted"}
        return Response(200, encode(head | {"choices": [choice], "usage": usage}))

    def _error(self, status, message):
        return Response(status, encode({"error": {"message": message}}))


@pytest.fixture(scope="package")
def tools(tmp_path_factory):
    """The variables that put the tools, and this checkout's makegood, on a child's paths."""
    folder = tmp_path_factory.mktemp("eval-tools")
    log, source = folder / "install.log", folder / "source"
    python, node = eval_tools.python_tools(log), eval_tools.promptfoo(log)
    # From a copy, since a build writes beside its source. The cached environment serves other checkouts too.
    for name in ("makegood", "config", "tasks", "workers"):
        shutil.copytree(eval_tools.ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(eval_tools.ROOT / name, source)
    options = [f"--python={python}", "--no-deps", "--compile-bytecode", f"--target={folder / 'makegood'}"]
    installs.run([*eval_tools.UV, "pip", "install", *options, source], log=log)
    programs = (python / "bin", node / "app/node_modules/.bin", redis_binary().parent)
    path = os.pathsep.join((*map(str, programs[:2]), installs.path_with_node(node), str(programs[2])))
    return {
        "PATH": path,
        "PYTHONPATH": str(folder / "makegood"),
        "PROMPTFOO_PYTHON": str(python / "bin/python"),
    }


@pytest.fixture
def claude():
    with StandInModel() as server:
        yield server


@pytest.fixture
def chat():
    with ChatModel() as server:
        yield server


@pytest.fixture
def run(tools, claude, chat, tmp_path):
    """Runs a shell command in a copy of the examples, and returns its exit code and output."""
    shutil.copytree(eval_tools.ROOT / "examples/evaluation", tmp_path, dirs_exist_ok=True)
    # Promptfoo reports that its telemetry is off, so all that is not for loopback goes to a dead end there.
    proxies = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), chat.url) | {"no_proxy": LOOPBACK}
    switches = ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION")
    env = {
        **tools,
        **proxies,
        **{name.upper(): value for name, value in proxies.items()},
        **{f"PROMPTFOO_DISABLE_{name}": "1" for name in switches},
        "NODE_USE_ENV_PROXY": "1",
        "LANGSMITH_TRACING": "false",
        "LITELLM_LOCAL_MODEL_COST_MAP": "true",
        "HF_HUB_OFFLINE": "1",
        "HOME": str(tmp_path),
        "ANTHROPIC_API_KEY": "stand-in",
        "ANTHROPIC_BASE_URL": claude.url,
        "OPENAI_API_KEY": "scripted",
        "OPENAI_BASE_URL": f"{chat.url}/v1",
    }

    def run(command):
        with Process(
            ["/bin/sh", "-ec", command], env=env, cwd=tmp_path, log=tmp_path / "output.log"
        ) as child:
            return child.wait(timeout=400), child.output()

    return run
