"""Teach a language model the small game with TRL: fine-tuning, then GRPO, then a tournament.

    python examples/trl_recipe.py --model HuggingFaceTB/SmolLM2-135M-Instruct --out runs/smol

Without --model, a tiny untrained model takes a few steps, to check the installation.
"""

import argparse
import copy
import functools
import tempfile
from pathlib import Path

import torch
import transformers
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

from dackel_agents import TextAgent, move_reward, positions, score_positions, tournament

GAME = {"preset": "small"}
REAL_SIZES = {"sft": 1600, "grpo": 64, "test": 200, "games": 400}
TRIAL_SIZES = {"sft": 16, "grpo": 8, "test": 4, "games": 8}
REPLY_TOKENS = 8
ON_CPU = not torch.cuda.is_available()
TRAINING = {
    "num_train_epochs": 1,
    "use_cpu": ON_CPU,
    "bf16": True,
    "activation_checkpointing": False,
    "save_strategy": "no",
    "disable_tqdm": True,
}


def load(name):
    # On a CPU, plain attention is the fastest for prompts as short as these.
    model = transformers.AutoModelForCausalLM.from_pretrained(
        name, dtype=torch.float32, attn_implementation="eager" if ON_CPU else None
    )
    return model, transformers.AutoTokenizer.from_pretrained(name)


def tiny_model():
    """Return an untrained model that reads bytes, and so needs no download."""
    tokenizer = transformers.ByT5Tokenizer()
    tokenizer.chat_template = "{% for message in messages %}{{ message.content }}</s>{% endfor %}"
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=32,
        intermediate_size=32,
        num_hidden_layers=1,
        num_attention_heads=1,
    )
    return transformers.LlamaForCausalLM(config), tokenizer


class ReplyTrainer(SFTTrainer):
    """Computes logits only where a reply is. On a CPU, TRL would do so for the prompts too."""

    def compute_loss(self, model, inputs, **_):
        labels = inputs.pop("labels")[:, 1:]
        columns = (labels >= 0).any(0).nonzero()[:, 0]
        logits = model(**inputs, logits_to_keep=columns, use_cache=False).logits
        return torch.nn.functional.cross_entropy(logits.flatten(0, 1), labels[:, columns].flatten())


def fine_tune(model, tokenizer, rows, out):
    """Train the model to answer each row's `prompt` with its `completion`, the best move."""
    config = SFTConfig(
        out, learning_rate=2e-4, warmup_steps=10, per_device_train_batch_size=8, **TRAINING
    )
    data = Dataset.from_list(rows)
    trainer = ReplyTrainer(model, args=config, train_dataset=data, processing_class=tokenizer)
    trainer.train()
    trainer.save_model()


def reinforce(model, tokenizer, rows, out):
    """Sample several moves for each position, and favour those of higher value."""
    config = GRPOConfig(
        out,
        learning_rate=1e-5,
        per_device_train_batch_size=16,
        num_generations=4,
        max_completion_length=REPLY_TOKENS,
        scale_rewards="batch",  # Scaling each group would blow up the smallest differences.
        **TRAINING,
    )
    data = Dataset.from_list(rows)
    trainer = GRPOTrainer(
        model, move_reward, args=config, train_dataset=data, processing_class=tokenizer
    )
    trainer.train()
    trainer.save_model()


def player(model, tokenizer, name):
    """Return a function that makes an agent of the model as it is now."""
    model = copy.deepcopy(model).bfloat16().eval()

    @functools.cache
    def ask(prompt):
        chat = [{"role": "user", "content": prompt}]
        inputs = tokenizer.apply_chat_template(
            chat, add_generation_prompt=True, return_tensors="pt"
        ).to(model.device)
        output = model.generate(**inputs, max_new_tokens=REPLY_TOKENS, do_sample=False)
        return tokenizer.decode(output[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)

    return lambda: TextAgent(ask, concurrency=1, model=name, short_prompt=True)


def play(agent, games, out):
    agents = {"model": agent, "random": "random"}
    return tournament(agents, field="nash", games=games, on_illegal="random", out=out, **GAME)


def main(name, out):
    transformers.set_seed(0)
    sizes = REAL_SIZES if name else TRIAL_SIZES
    model, tokenizer = load(name) if name else tiny_model()
    rows = positions(sizes["sft"] + sizes["grpo"], split="train", short_prompt=True, **GAME)
    test_rows = positions(sizes["test"], split="test", short_prompt=True, **GAME)
    untrained = player(model, tokenizer, f"{name}, untrained")

    fine_tune(model, tokenizer, rows[: sizes["sft"]], out / "sft")
    print("Fine-tuned:", score_positions(player(model, tokenizer, "sft")(), test_rows))

    reinforce(model, tokenizer, rows[sizes["sft"] :], out / "grpo")
    trained = player(model, tokenizer, f"{name}, after GRPO")
    print("After GRPO:", score_positions(trained(), test_rows))
    print(play(trained, sizes["games"], out / "after"))

    print("Untrained:", score_positions(untrained(), test_rows))
    print(play(untrained, sizes["games"] // 4, out / "before"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="a chat model's name on the Hugging Face hub, or a folder")
    parser.add_argument("--out", help="a new folder for the models and the tournaments")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(arguments.model, Path(arguments.out or scratch))
