"""A llama.cpp server on loopback with the weights of a Hugging Face model of SmolLM2's kind. The tests use it too.

python benchmarks/llama_server.py [MODEL] [QUANTIZATION]     serves until it is stopped
"""

import json
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

import gguf
from safetensors.torch import load_file
from transformers import AutoConfig, AutoTokenizer
from transformers.utils import cached_file

from recgym.llm import DEFAULT_LLM


def write_gguf(name: str, path: Path, quantization: str) -> None:
    config, tokenizer = AutoConfig.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])

    tokens, special = tokenizer.convert_ids_to_tokens(range(config.vocab_size)), tokenizer.added_tokens_decoder
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if n in special else gguf.TokenType.NORMAL for n in range(len(tokens))]
    )
    writer.add_token_merges(list(map(" ".join, json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"])))
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)
    writer.add_chat_template(tokenizer.chat_template)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for key, weights in load_file(cached_file(name, "model.safetensors")).items():
        if re.search("[qk]_proj", key):  # llama.cpp rotates neighbouring pairs, and transformers a head's two halves
            weights = weights.unflatten(0, (-1, 2, config.head_dim // 2)).transpose(1, 2).flatten(0, 2)
        kind = gguf.GGMLQuantizationType[quantization if weights.ndim == 2 else "F32"]
        stored = gguf.quantize(weights.float().numpy(), kind)
        writer.add_tensor(names.get_name(key, try_suffixes=[".weight"]), stored, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextmanager
def llama_server(name: str, quantization: str = "Q8_0", slots: int = 16, *options: str) -> Iterator[str]:
    """Its URL. `llama-server` must be on the path."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with TemporaryDirectory() as folder:
        write_gguf(name, path := Path(folder) / f"{Path(name).name}-{quantization}.gguf", quantization)
        settings = f"--host 127.0.0.1 --port {port} --offline --parallel {slots} --ctx-size {1024 * slots} -lv 1"
        settings += " --kv-unified --cache-ram 0"  # each slot keeps its prompt; these were the fastest of those tried
        with subprocess.Popen(["llama-server", "-m", path, *settings.split(), *options]) as server:
            try:
                while not _is_up(port):
                    if server.poll() is not None:
                        raise RuntimeError("llama-server has stopped")
                    time.sleep(0.1)
                yield f"http://127.0.0.1:{port}/v1"
            finally:
                server.kill()


def _is_up(port: int) -> bool:
    with suppress(OSError):
        (connection := HTTPConnection("127.0.0.1", port, timeout=5)).request("GET", "/health")
        return connection.getresponse().status == 200
    return False


if __name__ == "__main__":
    with llama_server(*sys.argv[1:3] or [DEFAULT_LLM]) as url, suppress(KeyboardInterrupt):
        print(url, flush=True)
        time.sleep(10**9)
