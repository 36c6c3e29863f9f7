"""The windowed passes must give what transformers' own give on a whole picture."""

import numpy as np
import torch

from vos.propagate.sam2.decoder import FOREGROUND, decode
from vos.propagate.sam2.encoder import Features, pyramid
from vos.propagate.sam2.memory import Memory, Recall, attend, cell_offsets
from vos.propagate.sam2.windows import Window

WHOLE, MIDDLE = Window(0, 0, 64, 64, 16), np.full(4, 512.0)


def noise(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


def test_the_encoder_agrees_with_transformers(model):
    image = noise(1, 3, 96, 256)
    for ours, theirs in zip(pyramid(model, image), model.get_image_features(image).fpn_hidden_states, strict=True):
        torch.testing.assert_close(ours.flatten(0, 1), theirs[:, 0], atol=2e-3, rtol=1e-3)


def test_memory_attention_agrees_with_transformers_and_ignores_padding(model, monkeypatch):
    window = Window(20, 30, 5, 6, 16)

    def cut(grid):  # (1, C, 64, 64) to the window's (N, 1, C)
        return grid[..., 20:25, 30:36].flatten(2).permute(2, 0, 1)

    features, labelled, recent, pointer = noise(1, 256, 5, 6), noise(30, 64), noise(30, 64).flip(0), noise(256)
    attention = model.memory_attention
    monkeypatch.setattr(attention, "position_ids", attention.position_ids.view(64, 64, 2)[20:25, 30:36].flatten(0, 1))
    places = cut(model.memory_encoder.position_encoding((1, 64, 64, 64), "cpu", torch.float32))
    times = model.memory_temporal_positional_encoding
    pieces, ages = model._process_object_pointers([3], [pointer[None]], 16, 1, 256, "cpu")
    theirs = attention(
        features.flatten(2).permute(2, 0, 1),
        torch.cat([labelled[:, None], recent[:, None], pieces]),
        cut(model.vision_encoder.neck.position_encoding((1, 256, 64, 64), "cpu", torch.float32)),
        torch.cat([places + times[-1], places + times[1], ages]),
        num_object_pointer_tokens=4,
    )

    offsets = cell_offsets(window, MIDDLE, "cpu")
    recall = Recall([(0, Memory(0, labelled, offsets)), (2, Memory(1, recent, offsets))], [(3, pointer)])
    longer = Recall(recall.memories * 2, recall.pointers)
    ours = attend(model, features.repeat(2, 1, 1, 1), offsets.repeat(2, 1, 1), [recall, longer], 16)
    torch.testing.assert_close(ours[0].flatten(1).T, theirs.reshape(30, 256), atol=2e-3, rtol=1e-3)


def test_the_decoder_agrees_with_transformers(model):
    levels = [noise(256, 256, 32), noise(128, 128, 64), noise(64, 64, 256)]
    (ours,) = decode(model, Features(WHOLE, levels), [WHOLE], points=np.array([[[300.5, 200.5, FOREGROUND]]]))
    maps = [level.permute(2, 0, 1)[None] for level in levels]
    maps[2] = maps[2] + model.no_memory_embedding.view(-1, 1, 1)
    theirs = model._single_frame_forward(input_points=torch.tensor([[[[300.0, 200.0]]]]), image_embeddings=maps)
    np.testing.assert_allclose(ours.quality, theirs.iou_scores[0, 0], atol=1e-3)
    np.testing.assert_allclose(ours.presence, theirs.object_score_logits.item(), atol=1e-2)
