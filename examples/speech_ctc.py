"""Trains a small CTC recogniser on a Kaldi data folder, or on Lhotse's or NeMo's manifest."""

import argparse

import stoker as sk
import torch


def make_model(bands):
    """Halves the frames, and gives scores for the blank and for the other 255 bytes of UTF-8."""
    layers = [torch.nn.BatchNorm1d(bands), torch.nn.Conv1d(bands, 128, 5, stride=2, padding=2)]
    for _ in range(3):
        layers += [torch.nn.GELU(), torch.nn.Conv1d(128, 128, 9, padding=4)]
    return torch.nn.Sequential(*layers, torch.nn.GELU(), torch.nn.Conv1d(128, 256, 1))


def ctc_loss(model, batch):
    scores = model(batch["audio"].transpose(1, 2)).permute(2, 0, 1).log_softmax(2)
    texts = [text.encode() for text in batch["text"]]
    return torch.nn.functional.ctc_loss(
        scores,
        torch.tensor(list(b"".join(texts))),
        (batch["audio_length"] + 1) // 2,
        torch.tensor([len(text) for text in texts]),
        zero_infinity=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--seconds", type=float, default=200, help="of speech in a batch")
    given = parser.parse_args()

    torch.manual_seed(0)
    model = make_model(bands=80)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-3)
    train = sk.recipe("asr-train", given.source).batch_by_size(limit=given.seconds)
    with sk.Loader(train, batch_size=256, shuffle=True, framework="torch") as loader:
        for epoch in range(given.epochs):
            losses = []
            for batch in loader:
                loss = ctc_loss(model, batch)
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                losses.append(loss.item())
            print(f"epoch {epoch + 1}: loss {sum(losses) / len(losses):.3f}")
