"""An untrained language model with a few dozen words. Whatever it gets right, the rules did."""

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

WORDS = """the a and of my you me we day way stay play gray away night light bright white go slow
snow know low sky high fly cry rain train pain plain river window morning yellow garden
return remember walk burn road home verse chorus damn shit zzyx""".split()
SHAPE = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": 2048,
    "bos_token_id": None,
    "eos_token_id": None,
}
LLAMA = {"intermediate_size": 32, "num_key_value_heads": 2}
ARCHITECTURES = {
    "llama": LLAMA,
    "mistral": LLAMA | {"sliding_window": 4},
    "qwen2": LLAMA,
    "qwen3": LLAMA,
    "gpt2": {},
    "mamba": {},
    "bert": {"intermediate_size": 32},
}
CHAT = "{% for m in messages %}<{{ m.role }}>{{ m.content }}\n{% endfor %}<assistant>"


def save_tiny_model(folder, architecture="llama", chat=True, **changes):
    bpe = Tokenizer(models.BPE())
    bpe.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    bpe.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=900, initial_alphabet=alphabet, show_progress=False)
    bpe.train_from_iterator([f"{word.title()} {word}" for word in WORDS], trainer)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=bpe, chat_template=CHAT if chat else None)
    tokenizer.save_pretrained(folder)
    shape = SHAPE | ARCHITECTURES[architecture] | changes
    torch.manual_seed(0)
    config = AutoConfig.for_model(architecture, vocab_size=len(tokenizer), **shape)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder
