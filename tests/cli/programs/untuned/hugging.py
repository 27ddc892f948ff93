"""Trains one model of Transformers with its Trainer, and generates with another."""

import json

import torch
import transformers

torch.set_num_threads(1)
sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "vocab_size": 64, "pad_token_id": 0}
sizes.update(num_attention_heads=2, num_key_value_heads=2, attn_implementation="eager")
writer = transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes)).bfloat16().eval()
writer.gradient_checkpointing_enable()
prompt = torch.randint(3, 64, (1, 8))
written = writer.generate(prompt, max_new_tokens=3, use_cache=False, return_dict_in_generate=True)

experts = transformers.MixtralConfig(**sizes, num_local_experts=4, experts_implementation="eager", use_cache=False)
model = transformers.MixtralForCausalLM(experts)
types = set()
model.lm_head.register_forward_hook(lambda module, inputs, output: types.add(output.dtype))
rows = [{"input_ids": row, "labels": row} for row in torch.randint(64, (48, 8))]
arguments = transformers.TrainingArguments(
    "out", num_train_epochs=1, gradient_checkpointing=True, optim="adamw_torch", use_cpu=True, disable_tqdm=True
)
trainer = transformers.Trainer(model, arguments, train_dataset=rows)
trainer.train()

effects = {
    "sdpa": all(each.config._attn_implementation == "sdpa" for each in (writer, model)),
    "kv_cache": written.past_key_values is not None,
    "static_cache": isinstance(written.past_key_values, transformers.StaticCache),
    "grouped_experts": model.config._experts_implementation == "grouped_mm",
    "no_checkpointing": not model.is_gradient_checkpointing and not writer.is_gradient_checkpointing,
    "autocast": types == {torch.bfloat16},
    "fused_optimizer": trainer.optimizer.param_groups[0]["fused"],
    "loader_workers": trainer.get_train_dataloader().num_workers == 2,
}
print(json.dumps({"effects": effects}))
