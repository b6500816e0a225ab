"""Writes reference.json: what Hugging Face's transformers makes of the tests' inputs. Needs it, PyTorch and Pillow."""

import json
from pathlib import Path

import torch
import transformers
from PIL import Image

HERE = Path(__file__).parent
TEXTS = ["A weaver presses the treadle.", "Déjà vu: Ünïcode's 東京 costs $3.50\t(unaffordably)… 🙂"]
PROMPTS = ["The loom is a machine that", "I'll  pay 1,024 € for naïve\n\ncafés, it's"]


def embeddings(name):
    tokenizer, model = transformers.AutoTokenizer.from_pretrained(name), transformers.AutoModel.from_pretrained(name)
    means = {text: model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(0) for text in TEXTS}
    return {text: [round(x, 4) for x in (mean / mean.norm()).tolist()] for text, mean in means.items()}


def through_q4_0(weight):
    blocks = weight.T.reshape(-1, 32)
    scale = blocks.gather(1, blocks.abs().argmax(1, keepdim=True)) / -8
    levels = (blocks * (1 / scale) + 8.5).floor().clamp(max=15) - 8
    return (levels * scale.half().float()).reshape(weight.T.shape).T


def continuations(name, quantised):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name)
    for weight in model.transformer.h.parameters():
        if quantised and weight.dim() == 2:
            weight.copy_(through_q4_0(weight))
    found = {
        p: model.generate(**tokenizer(p, return_tensors="pt"), max_new_tokens=20, do_sample=False) for p in PROMPTS
    }
    return {prompt: tokenizer.decode(tokens[0], clean_up_tokenization_spaces=False) for prompt, tokens in found.items()}


def top_five(name):
    photo = Image.open(HERE / "../../examples/models/rocket.jpg")
    pixels = transformers.ConvNextImageProcessorPil.from_pretrained(name)(photo, return_tensors="pt")
    model = transformers.AutoModelForImageClassification.from_pretrained(name)
    best = model(**pixels).logits[0].softmax(0).topk(5)
    return {
        model.config.id2label[i]: round(p, 4) for p, i in zip(best.values.tolist(), best.indices.tolist(), strict=True)
    }


torch.set_grad_enabled(False)
reference = {
    name: embeddings(name) for name in ["sentence-transformers/all-MiniLM-L6-v2", "google-bert/bert-base-uncased"]
}
reference["gpt2"] = continuations("openai-community/gpt2", quantised=False)
reference["gpt2, 4 bits"] = continuations("openai-community/gpt2", quantised=True)
reference["resnet-50"] = top_five("microsoft/resnet-50")
(HERE / "reference.json").write_text(json.dumps(reference) + "\n")
