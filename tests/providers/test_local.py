import asyncio
import queue

import pytest
from support.site import says

from pith.llm.providers import Providers
from pith.types.errors import PithError

VARIABLES = ("OLLAMA_HOST", "LLAMA_BASE_URL", "LMSTUDIO_BASE_URL", "VLLM_BASE_URL")


@pytest.fixture
def env(site):
    """Every server's address is the one site, so each reader also meets the other servers' answers."""
    return dict.fromkeys(VARIABLES, site.url) | {"OLLAMA_HOST": f"127.0.0.1:{site.port}"}


@pytest.fixture
def ollama(site):
    def details(capabilities, parameters=""):
        return {
            "capabilities": capabilities,
            "parameters": parameters,
            "model_info": {"q.context_length": 131072},
        }

    shown = {
        "embed:latest": details(["embedding"]),
        "plain:1b": details(["completion"], 'stop "x"\nnum_ctx     16384'),
        "coder:7b": details(["completion", "tools", "thinking", "vision"]),
    }
    running = []
    site.routes |= {
        "GET /api/tags": {"models": [{"name": name} for name in shown]},
        "GET /api/ps": {"models": running},
        "POST /api/show": lambda request: shown[request.body["model"]],
        "POST /api/generate": lambda r: (
            running.append({"name": r.body["model"], "context_length": 32768}) or {}
        ),
        "GET /v1/models": {"data": [{"id": name, "owned_by": "library"} for name in shown]},
        "POST /v1/chat/completions": says("hello"),
    }


def windows(providers):
    return {model.key: model.context_window for model in providers.available()}


async def test_ollama(ollama, env):
    providers = Providers(env=env)
    model = await providers.measure(await providers.default())
    assert (model.id, model.reasoning, model.input) == ("coder:7b", True, ["text", "image"])
    assert windows(providers) == {"ollama/coder:7b": 32768, "ollama/plain:1b": 16384}


async def test_a_load_is_announced_and_waited_for_only_once(ollama, site, env):
    site.routes["POST /api/generate"] = (500, {})
    providers, said = Providers(env=env), []
    providers.on_wait = said.append
    await providers.measure(await providers.measure(await providers.default()))
    assert said == ["Waiting for Ollama to load coder:7b"] and len(site.seen("POST /api/generate")) == 1


async def test_lm_studio(site, env):
    listed = [
        {"id": "idle", "type": "llm", "state": "not-loaded", "max_context_length": 32768},
        {"id": "embed", "type": "embeddings", "state": "loaded"},
        {
            "id": "busy",
            "type": "vlm",
            "state": "loaded",
            "max_context_length": 9999,
            "loaded_context_length": 4096,
        },
    ]
    site.routes["GET /api/v0/models"] = {"data": listed}
    providers = Providers(env=env)
    assert (await providers.default()).id == "busy"
    assert windows(providers) == {"lmstudio/busy": 4096, "lmstudio/idle": 32768}


async def test_vllm(site, env):
    site.routes["GET /v1/models"] = {"data": [{"id": "org/m", "owned_by": "vllm", "max_model_len": 20000}]}
    providers = Providers(env=env)
    assert (await providers.default()).base_url == site.url + "/v1"
    assert windows(providers) == {"vllm/org/m": 20000}


async def test_llama_cpp(site, env):
    site.routes["GET /v1/models"] = {
        "data": [{"id": "m", "owned_by": "llamacpp", "meta": {"n_ctx_train": 99999}}]
    }
    caps = {"reasoning_effort_levels": ["low", "xhigh"]}
    site.routes["GET /props"] = {"default_generation_settings": {"n_ctx": 8192}, "chat_template_caps": caps}
    site.routes["GET /props"]["chat_template"] = "{{ raise_exception('Conversation roles must alternate') }}"
    model = await Providers(env=env).default()
    assert (model.key, model.context_window) == ("llama.cpp/m", 8192)
    assert model.thinking_levels == ["off", "low", "xhigh"] and model.compat.requires_alternating_roles


@pytest.mark.parametrize("answer", [b"<html>", b"\xff", [], {"data": [{"id": 1}], "models": 3}, (500, {})])
async def test_another_program_on_the_port_is_no_model(site, env, answer):
    site.routes |= dict.fromkeys(["GET /api/tags", "GET /v1/models", "GET /api/v0/models"], answer)
    assert await Providers(env=env).default() is None and site.requests


async def test_nothing_is_asked_when_there_is_a_model(ollama, site, env):
    assert (await Providers(env=env | {"GROQ_API_KEY": "k"}).default()).provider == "groq"
    assert not site.requests


def test_offline_only_a_named_server_is_asked(home, configure, ollama, site, env):
    configure()
    assert "No model is set up" in home.run("-p", "hi", env=env, check=False).stderr
    assert "No model is set up" in home.run("--list-models", env=env).stdout
    assert not site.requests
    done = home.run("--model", "ollama/coder", "-p", "hi", env=env)
    assert done.stdout == "hello\n" and "Waiting for Ollama to load coder:7b" in done.stderr
    assert site.requests[-1].body["model"] == "coder:7b"


async def test_a_server_elsewhere_is_asked_through_the_configured_proxy(ollama, site):
    providers = Providers(env={"OLLAMA_HOST": "127.0.0.1:1"}, proxy=site.url)
    await providers.discover("ollama")
    assert "ollama/coder:7b" in windows(providers)


def test_a_stored_address(home, configure, ollama, site):
    assert "there: 2" in home.run("auth", "login", "ollama", stdin=f"{site.url}/v1/\n\n").stdout
    assert "coder:7b" in home.run("--list-models", "ollama").stdout


class Router:
    """llama.cpp's router API, as its server documentation describes it."""

    def __init__(self, site):
        self.states = {"small": "loaded", "large": "unloaded", "broken": "unloaded"}
        self.events = queue.Queue()
        site.routes |= {
            "GET /models": self.listing,
            "GET /v1/models": self.listing,
            "GET /models/sse": lambda request: iter(self.events.get, None),
            "GET /props": {"default_generation_settings": {"n_ctx": 4096}},
            "POST /models": self.setter("downloading"),
            "POST /models/load": self.setter("loading"),
            "POST /models/unload": self.setter("unloaded"),
        }

    def setter(self, state):
        return lambda request: self.states.update({request.body["model"]: state}) or {"success": True}

    def listing(self, request):
        statuses = {id: {"value": state} for id, state in self.states.items()}
        if self.states["broken"] == "loading":
            statuses["broken"] = {"value": "unloaded", "failed": True, "exit_code": 1}
        return {
            "data": [{"id": id, "owned_by": "llamacpp", "status": status} for id, status in statuses.items()]
        }


@pytest.fixture
def router(site, home, env, monkeypatch):
    home.env |= env
    for name, value in (env | {"HF_ENDPOINT": site.url}).items():
        monkeypatch.setenv(name, value)
    running = Router(site)
    yield running
    running.events.put(None)


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


def test_llama_without_a_terminal(home, router, site):
    assert "loaded      small" in home.run("-p", "/llama").stdout
    assert "unloaded    small" in home.run("-p", "/llama unload small").stdout
    assert "exited with status 1" in home.run("-p", "/llama load broken", check=False).stderr
    assert 'no model "absent"' in home.run("-p", "/llama load absent", check=False).stderr
    del site.routes["POST /models"]
    assert "too old" in home.run("-p", "/llama download a/b:Q4_0", check=False).stderr
    site.routes["POST /models/load"] = (401, {"error": {"message": "Invalid API Key"}})  # listing needs none
    assert "LLAMA_API_KEY" in home.run("-p", "/llama load large", check=False).stderr
    site.routes["GET /models"] = {"data": [{"id": "single"}]}
    assert "not a router" in home.run("-p", "/llama", check=False).stderr


async def test_loading_shows_progress_and_gives_a_first_model(configure, router, start, person):
    configure()
    async with start() as agent:
        person.answers += ["large", "unload"]
        command = asyncio.create_task(agent.commands.run("llama"))
        progress = {"stages": ["text_model", "mmproj_model"], "current": "mmproj_model", "value": 0.5}
        router.events.put({"model": "large", "event": "model_status", "data": {"progress": progress}})
        await until(lambda: 0.75 in person.fractions and router.states["large"] == "loading")
        router.states["large"] = "loaded"
        assert (await command).models["small"] == "unloaded"
        assert (agent.model.key, agent.model.context_window) == ("llama.cpp/large", 4096)


@pytest.mark.parametrize("ending", ["finished", "failed", "cancelled"])
async def test_download(site, router, start, person, ending):
    files = ["m-Q8_0-00001-of-00002.gguf", "m-Q8_0-00002-of-00002.gguf", "m.Q4_K_M.gguf", "mmproj-F16.gguf"]
    site.routes["GET /api/models"] = [{"id": "org/m-GGUF", "downloads": 5}]
    siblings = [{"rfilename": name, "size": 10} for name in files]
    site.routes["GET /api/models/org/m-GGUF"] = {"id": "org/m-GGUF", "gated": "auto", "siblings": siblings}
    name = "org/m-GGUF:Q8_0"
    async with start() as agent:
        person.answers += ["", "m", "org/m-GGUF", "Yes", "Q8_0"]
        command = asyncio.create_task(agent.commands.run("llama"))
        router.events.put(
            {"model": name, "event": "download_progress", "data": {"u": {"done": 1, "total": 4}}}
        )
        await until(lambda: 0.25 in person.fractions and name in router.states)
        assert person.offered[-1] == ["Q4_K_M", "Q8_0"]
        if ending == "finished":
            router.states[name] = "unloaded"
            assert name in (await command).models
        elif ending == "failed":
            router.events.put({"model": name, "event": "download_failed", "data": None})
            with pytest.raises(PithError, match="failed"):
                await command
        else:
            command.cancel()
            await asyncio.wait([command])
            assert site.seen("POST /models/unload")[0].body == {"model": name}


async def test_a_mistyped_model_unloads_no_other(router, start, person):
    async with start() as agent:
        person.answers += ["unload"]
        with pytest.raises(PithError, match='no model "lrage"'):
            await agent.commands.run("llama", "load lrage")
    assert router.states["small"] == "loaded"


async def test_the_first_model_is_the_one_just_loaded(site, configure, router, start, person):
    configure()
    site.routes["POST /models/load"] = router.setter("loaded")
    async with start() as agent:
        person.answers += ["keep"]
        await agent.commands.run("llama", "load large")
        assert agent.model.id == "large"


def test_unloading_ends_a_download(home, site, router):
    router.states["a/b"] = "downloading"
    site.routes["POST /models/unload"] = lambda request: {"success": bool(router.states.pop("a/b"))}
    assert "a/b" not in home.run("-p", "/llama unload a/b").stdout


async def test_a_failed_download_is_not_taken_for_another_quantisation(site, router, start, monkeypatch):
    monkeypatch.setattr("pith.bundled.llama.router._POLLS_TO_APPEAR", 2)
    router.states["a/b:Q8_0"] = "unloaded"
    site.routes["POST /models"] = {"success": True}  # and it has failed before anyone could listen
    async with start() as agent:
        agent.ui.can_ask = False
        with pytest.raises(PithError, match="failed"):
            await agent.commands.run("llama", "download a/b")


def test_downloading_what_the_router_has_already(home, site, router):
    router.states["a/b:Q4_K_M"] = "unloaded"
    finished = {"model": "a/b", "event": "download_finished"}
    site.routes["POST /models"] = lambda request: router.events.put(finished) or {"success": True}
    assert "a/b:Q4_K_M" in home.run("-p", "/llama download a/b").stdout


async def test_a_load_that_never_ends_is_given_up(router, start, monkeypatch):
    monkeypatch.setattr("pith.bundled.llama.router._SILENT_SECONDS", 0)
    router.states["small"] = "unloaded"
    async with start() as agent:
        with pytest.raises(PithError, match="no progress in"):
            await agent.commands.run("llama", "load large")
    assert router.states["large"] == "unloaded"
