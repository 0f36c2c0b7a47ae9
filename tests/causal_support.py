"""Tiny random causal models, and the loss that they give a batch."""

import torch
import transformers
from helpers import SAMPLE

import batchloom as bl

TEXTS = bl.read(SAMPLE / "train.conllu").column("text")
BYTES = bl.Tokenizer.bytes()
END = BYTES.eos_id


def encode(texts=TEXTS, tokenizer=BYTES, **options):
    return bl.Dataset(bl.Corpus.from_texts(texts), tokenizer, **options)


SMALL = {"vocab_size": len(BYTES), "hidden_size": 32, "num_attention_heads": 4}
SMALL |= {"num_hidden_layers": 2, "pad_token_id": BYTES.pad_id, "initializer_range": 0.3}
SMALL |= {"bos_token_id": END, "eos_token_id": END}
GROUPED = {"num_key_value_heads": 2, "intermediate_size": 32}
FAMILIES = {
    **dict.fromkeys(["llama", "qwen2", "mistral", "phi3", "olmo2"], GROUPED),
    **dict.fromkeys(["gemma2", "qwen3"], GROUPED | {"head_dim": 8}),
    **{"gpt2": {}, "gpt_neox": {"intermediate_size": 32}, "falcon": {}},
    "opt": {"ffn_dim": 32, "word_embed_proj_dim": 32, "init_std": 0.3},
}


def tiny(family, **options):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **SMALL, **options)
    return transformers.AutoModelForCausalLM.from_config(config).eval()


def mean_loss(model, batches):
    total = count = 0
    with torch.no_grad():
        for batch in batches:
            learnt = int((batch["labels"][:, 1:] != -100).sum())
            total, count = total + float(model(**batch).loss) * learnt, count + learnt
    return total / count


def one_at_a_time():
    ids = [torch.tensor([[*text.encode(), END]]) for text in TEXTS]
    return [{"input_ids": row, "labels": row} for row in ids]


def isolated(tokenizer=BYTES, **options):
    dataset = encode(TEXTS, tokenizer, max_length=128, pack="isolated")
    return bl.Loader(dataset, 3, objective="causal", tensors="pt", **options)


def use_flash_attention(monkeypatch, model, whole_rows, sequences):
    """Let transformers choose between two kernels as it does between FlashAttention's."""
    from transformers import modeling_flash_attention_utils as flash

    def arguments(softmax_scale=None, max_seqlen_q=None, max_seqlen_k=None, **_):
        lengths = {"max_seqlen_q": max_seqlen_q, "max_seqlen_k": max_seqlen_k}
        return {"softmax_scale": softmax_scale} | ({} if max_seqlen_q is None else lengths)

    kernels = (whole_rows, sequences, None, None, None), (arguments, None)
    monkeypatch.setattr(flash, "lazy_import_flash_attention", lambda *_, **__: kernels)
    model.config._attn_implementation_internal = "flash_attention_2"
