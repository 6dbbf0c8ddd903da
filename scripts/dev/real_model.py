# /// script
# requires-python = ">=3.11"
# dependencies = ["gguf", "huggingface-hub", "ml-dtypes", "numpy", "safetensors"]
# ///
"""Serve SmolLM2-135M-Instruct with llama.cpp on loopback while a command runs.

    scripts/uv run --script scripts/dev/real_model.py [COMMAND ...]

The command gets REMORA_MODEL and REMORA_BASE_URL. The default is the opt-in test. The first run fetches llama.cpp from
conda-forge with micromamba, and the model from Hugging Face, into $XDG_CACHE_HOME/remora-real-model.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "remora-real-model"
TEST = [str(ROOT / "scripts/test"), "--numprocesses=0", "-rP", str(ROOT / "tests/integration/turns/test_real_model.py")]

# The model's own template has no tools. This is ChatML with Hermes-style tool calls.
TEMPLATE = r"""
{%- for message in messages %}
{{- '<|im_start|>' + ('user' if message.role == 'tool' else message.role) + '\n' }}
{%- if message.role == 'tool' %}{{ '<tool_response>\n' + message.content + '\n</tool_response>' }}
{%- elif message.content %}{{ message.content }}{% endif %}
{%- if loop.first and tools %}
{{- '\n\nYou may call these functions:\n<tools>' }}
{%- for tool in tools %}{{ '\n' + tool | tojson }}{% endfor %}
{{- '\n</tools>\nTo call one, write:\n<tool_call>\n{"name": <name>, "arguments": <object>}\n</tool_call>' }}
{%- endif %}
{%- for call in message.tool_calls or [] %}
{{- '<tool_call>\n{"name": "' + call.function.name + '", "arguments": ' }}
{{- call.function.arguments | tojson }}{{ '}\n</tool_call>' }}
{%- endfor %}
{{- '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}
""".strip()


def llama_server() -> Path:
    program = CACHE / "llama/bin/llama-server"
    if not program.exists():
        if not shutil.which("micromamba"):
            sys.exit("llama.cpp is installed with micromamba, which is not on PATH. Install it and try again.")
        channel = ["--override-channels", "-c", "conda-forge"]
        subprocess.run(["micromamba", "create", "-qy", "-p", CACHE / "llama", *channel, "llama.cpp=*=cpu*"], check=True)
    return program


def weights() -> Path:
    target = CACHE / "smollm2-135m-instruct.gguf"
    if not target.exists():
        from huggingface_hub import hf_hub_download

        names = ("config.json", "tokenizer.json", "model.safetensors")
        config, tokenizer, tensors = (Path(hf_hub_download(MODEL, name)) for name in names)
        unfinished = target.with_suffix(".part")
        convert(json.loads(config.read_bytes()), json.loads(tokenizer.read_bytes()), tensors, unfinished)
        unfinished.replace(target)
    return target


def convert(config: dict, tokenizer: dict, tensors: Path, target: Path) -> None:
    import gguf
    import ml_dtypes  # noqa: F401 (it teaches numpy the bfloat16 of the weights)
    from safetensors.numpy import load_file

    writer = gguf.GGUFWriter(target, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in load_file(tensors).items():
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring pairs, where Transformers pairs each half of a head with the other.
            tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        stored = tensor.astype("float16" if tensor.ndim == 2 else "float32")
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def wait_until_ready(server: subprocess.Popen, origin: str) -> None:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        try:
            direct.open(f"{origin}/health", timeout=5).close()
            return
        except OSError:
            time.sleep(0.2)
    sys.exit(f"llama-server did not start. See {CACHE / 'server.log'}.")


def main() -> int:
    CACHE.mkdir(parents=True, exist_ok=True)
    template = CACHE / "template.jinja"
    template.write_text(TEMPLATE)
    command = [llama_server(), "-m", weights(), "--jinja", "--chat-template-file", template, "--offline"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command += f"--host 127.0.0.1 --port {port} -c 4096 -np 1 --threads 1 --temp 0 --n-predict 200".split()
    with (CACHE / "server.log").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as server:
        try:
            wait_until_ready(server, origin := f"http://127.0.0.1:{port}")
            # The tests clear every REMORA_ variable, so they get the address under another name.
            env = dict.fromkeys(("REMORA_BASE_URL", "REAL_MODEL_URL"), f"{origin}/v1") | {"REMORA_MODEL": "smollm2"}
            return subprocess.run(sys.argv[1:] or TEST, env=os.environ | env).returncode
        finally:
            server.terminate()


if __name__ == "__main__":
    sys.exit(main())
