"""Language models behind a server: a real llama.cpp, and a mock for vLLM's form and for faults."""

import json
import re
import shutil
import threading
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import accumulate

import numpy as np
import pytest
from helpers import SMALL_LLM
from llama_server import llama_server

import recgym
from recgym.llm import Chat, Query, connection, load_llm
from recgym.llm.base import Conversation
from recgym.llm.server import ServerModel

KEY = "sk-very-secret"


class Mock(BaseHTTPRequestHandler):
    """Its tokens are words, each with a log-probability of minus its length. `faults` come first."""

    def do_GET(self):
        self.reply(200, {"data": [{"id": name} for name in self.server.models]})

    def do_POST(self):
        body, server = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server
        server.seen.append(body | {"headers": str(self.headers)})
        fault = server.faults.pop(0) if server.faults else None
        if fault == "slow":
            time.sleep(0.5)
        elif fault == "gather":
            server.barrier.wait(10)
        elif fault is not None:
            self.reply(*fault)
            return
        top = {" Yes": -1 - zlib.crc32(str(body).encode()) / 2**32, " yes": -3.0, " the": -4.0}
        if "messages" in body:
            listed = {"content": [{"top_logprobs": [{"token": token, "logprob": p} for token, p in top.items()]}]}
            choice = {"message": {"content": " Quite so.\nMore."}, "logprobs": listed}
        else:
            tokens = ["<s>", *re.findall(r"\s*\S+|\s+", body["prompt"])] if body.get("echo") and server.echoes else []
            scores = [None if token == "<s>" else -len(token) for token in [*tokens, " the"]]
            offsets = list(accumulate(map(len, tokens), initial=0))
            choice = {"logprobs": {"text_offset": offsets, "token_logprobs": scores, "top_logprobs": [top]}}
        self.reply(200, {"choices": [choice if server.tells else choice | {"logprobs": None}]})

    def reply(self, status, content):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(content if isinstance(content, bytes) else json.dumps(content).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def mock(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("RECGYM_API_KEY", KEY)
    monkeypatch.setattr(ThreadingHTTPServer, "request_queue_size", 128)
    with ThreadingHTTPServer(("127.0.0.1", 0), Mock) as server:
        vars(server).update(models=["m"], seen=[], faults=[], echoes=True, tells=True, handle_error=lambda *_: None)
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def llama():
    if not shutil.which("llama-server"):
        pytest.skip("llama-server is not on the path")
    with pytest.MonkeyPatch.context() as patch, llama_server(SMALL_LLM, "F16", 8, "--threads", "1") as url:
        patch.setenv("no_proxy", "127.0.0.1")
        yield load_llm(url)


def test_llama_cpp_scores_as_the_local_model_does(llama, real_llm):
    titles = [" The Shawshank Redemption", " Amélie", ' "Crocodile" Dundee', " Zardoz"]
    queries = [Query("My favorite movies:", context, title) for context in ("", " Alien,") for title in titles]
    assert llama.about["scored_by"] == "forced tokens"
    assert llama.score(queries) == pytest.approx(real_llm.score(queries), abs=0.1)
    assert -99 < llama.score([Query("Films:", "", " 千と千尋 2 <|im_end|>")])[0] < -20


def test_llama_cpp_continues_a_reply_and_gives_its_odds(llama, real_llm):
    chat = Chat("What is the capital of France?", "The capital of France is")
    assert llama.generate([chat], 2) == real_llm.generate([chat], 2) == [" Paris."]
    paris, rome = llama.score([Query(chat, "", " Paris"), Query(chat, "", " Rome")])
    assert paris > -0.5 > -3 > rome
    assert "Paris" in llama.chat([Conversation((("user", chat.message),), 12)])[0]


def test_an_echo_gives_the_sum_over_the_answers_tokens_alone(mock):
    llm = ServerModel(mock.url)
    assert llm.score([Query("A b", " cc", " ddd e"), Query("A", "", "")]).tolist() == [-6, 0]
    assert llm.generate([Chat("Well?", "Yes.")], 9) == [" Quite so."]
    llm.score([Query("a <|im_end|> [INST] </s>", "", " b")])
    assert mock.seen[-1]["prompt"] == "a < |im_end|> [ INST] < /s> b"


def test_a_word_that_is_missing_from_the_top_list_gets_the_most_that_it_can_have(mock):
    mock.echoes = False
    yes, no = ServerModel(mock.url).score([Query(Chat("Well?"), "", word) for word in (" Yes", " No")])
    assert np.logaddexp(-2, -3) < yes < np.logaddexp(-1, -3)
    assert no == -4


def test_without_prompt_log_probabilities_the_user_is_calibrated_on_yes_and_no(mock, small_data, tmp_path, capfd):
    mock.echoes = False
    result = recgym.evaluate("Agent4Rec-v0", ["pop"], users=2, data=small_data, llm=mock.url, out=tmp_path)
    assert result.simulator["scored_by"] == "top list"
    assert "Answer Yes or No" in mock.seen[-1]["messages"][0]["content"]
    assert f"Bearer {KEY}" in mock.seen[-1]["headers"]
    assert KEY not in str(capfd.readouterr())
    assert not [path for path in tmp_path.iterdir() if KEY.encode() in path.read_bytes()]
    with pytest.raises(recgym.InputError, match="needs the likelihood"):
        recgym.evaluate("Agent4Rec-v0", ["pop"], users=2, data=small_data, llm=mock.url, options={"likes": "war films"})


def test_a_server_without_any_log_probabilities_only_generates(mock):
    mock.tells = False
    assert ServerModel(mock.url).offers == {"generation"}


def test_calls_are_concurrent(mock):
    llm, mock.barrier, mock.faults = ServerModel(mock.url), threading.Barrier(8), ["gather"] * 8
    assert llm.score([Query(f"User {n}:", "", " a") for n in range(8)]).tolist() == [-2] * 8
    assert not mock.barrier.broken


def test_passing_faults_are_tried_again(mock, monkeypatch):
    monkeypatch.setenv("RECGYM_TIMEOUT", "0.3")
    llm = ServerModel(mock.url)
    mock.faults = [(429, {}), "slow", (503, {})]
    assert llm.score([Query("A", "", " b")]).tolist() == [-2]


@pytest.mark.parametrize(
    ("fault", "tries", "message"),
    [
        ((500, {"error": "out of memory"}), 2, "out of memory"),
        ((401, {"error": f"bad key {KEY}"}), 1, r"bad key \*\*\*.*RECGYM_API_KEY"),
        ("slow", 2, "no answer in 2 tries of 0.3 s"),
        ((200, b"{broken"), 1, "broken"),
        ((200, {"choices": [{"logprobs": None}]}), 1, "malformed"),
    ],
)
def test_a_lasting_fault_ends_in_an_error_that_names_it(mock, monkeypatch, fault, tries, message):
    monkeypatch.setenv("RECGYM_TIMEOUT", "0.3")
    monkeypatch.setattr(connection, "_RETRIES", 1)
    llm = ServerModel(mock.url)
    mock.faults, mock.seen = [fault] * 9, []
    with pytest.raises(recgym.InputError, match=message):
        llm.score([Query("A", "", " b")])
    assert len(mock.seen) == tries


def test_no_key_is_taken_from_a_url_or_meant_for_openai(mock, monkeypatch):
    monkeypatch.delenv("RECGYM_API_KEY")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_ORG_ID", KEY)
    ServerModel(mock.url)
    assert KEY not in str(mock.seen)
    for url in (mock.url.replace("//", f"//me:{KEY}@"), f"{mock.url}/v1?key={KEY}"):
        with pytest.raises(recgym.InputError, match="RECGYM_API_KEY") as error:
            load_llm(url)
        assert KEY not in str(error.value)


def test_one_of_several_models_is_picked_by_name(mock):
    mock.models = ["a", "org/b"]
    with pytest.raises(recgym.InputError, match="offers a, org/b"):
        ServerModel(mock.url)
    assert ServerModel(f"{mock.url}/v1#org/b").about["model"] == mock.seen[-1]["model"] == "org/b"
