import torch

from vos.training.muon import Muon


def test_a_step_follows_the_gradient_with_its_singular_values_made_equal():
    torch.manual_seed(0)
    layer = torch.nn.Conv2d(16, 24, 3)
    weight, bias = layer.weight.detach().clone(), layer.bias.detach().clone()
    gradient = torch.randn_like(weight) * torch.logspace(0, 1.5, 24).view(-1, 1, 1, 1)
    layer.weight.grad, layer.bias.grad = gradient.clone(), torch.ones(24)
    Muon([{"params": layer.parameters(), "lr": 0.1, "weight_decay": 0}]).step()
    left, _, right = torch.linalg.svd(gradient.flatten(1), full_matrices=False)
    step = (weight - layer.weight).flatten()
    assert torch.cosine_similarity(step, (left @ right).flatten(), dim=0) > 0.97
    assert 0.015 < step.square().mean().sqrt() < 0.025
    torch.testing.assert_close(layer.bias, bias - 0.1)
