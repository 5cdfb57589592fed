"""Log-probabilities of branches that follow a shared prefix: packed where the model allows, else one by one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from cachetools import LRUCache

from recgym.llm.packing import Pack, Past, Tree, UnpackableError, use_tree_attention

PREFIX_CACHE_BYTES = 512 * 2**20
_TREE_TOKENS = 160  # attention grows with the square of a tree, so a larger one is split
_MOST_PADDED = 2.5  # times the tokens of a pass
_Sized = TypeVar("_Sized", bound=Sized)

Prefix = tuple[int, ...]


class Branch(NamedTuple):
    context: list[int]
    answer: list[int]


Questions = Mapping[Prefix, Sequence[Branch]]


class SeparateScorer:
    """One ordinary forward pass per branch: slow, and right for every architecture."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.tokens_read = 0

    def score(self, questions: Questions) -> np.ndarray:
        return np.array([self._one(prefix, branch) for prefix in questions for branch in questions[prefix]])

    def _one(self, prefix: Prefix, branch: Branch) -> float:
        tokens = torch.tensor([*prefix, *branch.context, *branch.answer], device=self.model.device)
        self.tokens_read += len(tokens) - 1
        logits = self.model(tokens[None, :-1], use_cache=False, logits_to_keep=len(branch.answer)).logits[
            0, -len(branch.answer) :
        ]
        return logits.float().log_softmax(-1).gather(1, tokens[-len(branch.answer) :, None]).sum().item()


class PackedScorer:
    """Reads each prefix once, keeps it within a memory bound, and packs all branches into few passes."""

    def __init__(self, model: Any, cache_bytes: int = PREFIX_CACHE_BYTES) -> None:
        self.model = model
        self.tokens_read = 0
        self.pasts: LRUCache[Prefix, Past] = LRUCache(cache_bytes, getsizeof=lambda past: past.states.nbytes)
        self._pass_tokens, self._logit_rows = (640, 8) if model.device.type == "cpu" else (4096, 1024)  # fit the caches

    @torch.inference_mode()
    def score(self, questions: Questions) -> np.ndarray:
        use_tree_attention(self.model)
        scores: list[float] = []
        for prefixes in _batches(questions, 4 * self._pass_tokens):
            pasts = self._read(prefixes)
            trees = (tree for prefix in prefixes for tree in _grow(pasts[prefix], prefix[-1], questions[prefix]))
            for batch in _batches(trees, self._pass_tokens):
                scores.extend(self._answer(batch))
        return np.array(scores)

    def _read(self, prefixes: list[Prefix]) -> dict[Prefix, Past]:
        """Each prefix's past. It leaves out the last token, which is the root of the prefix's trees."""
        pasts = {prefix: self.pasts[prefix] for prefix in prefixes if prefix in self.pasts}
        pasts |= {prefix: Past() for prefix in prefixes if len(prefix) == 1}
        for batch in _batches(_merged(prefix for prefix in prefixes if prefix not in pasts), self._pass_tokens):
            self._forward(self.model.base_model, pack := Pack(batch, self.model.device, record=True))
            for place, tree in enumerate(batch):
                for prefix, path in tree.paths.items():
                    pasts[prefix] = pack.past(place, path)
                    if pasts[prefix].states.nbytes <= self.pasts.maxsize:
                        self.pasts[prefix] = pasts[prefix]
        return pasts

    def _answer(self, trees: list["_AnswerTree"]) -> np.ndarray:
        pack = Pack(trees, self.model.device)
        answers = [(start, *answer) for start, tree in zip(pack.starts, trees, strict=False) for answer in tree.answers]
        nodes = np.concatenate([start + np.array(nodes) for start, nodes, _ in answers])
        tokens = [token for _, _, tokens in answers for token in tokens]
        needed, rows = (
            torch.as_tensor(part, device=self.model.device) for part in np.unique(nodes, return_inverse=True)
        )
        logits = self._forward(self.model, pack, logits_to_keep=needed).logits[0]
        if len(logits) != len(needed):
            raise UnpackableError
        totals = torch.cat([part.float().logsumexp(-1) for part in logits.split(self._logit_rows)])
        token_scores = (logits[rows, tokens] - totals[rows]).cpu().numpy().astype(np.float64)
        return np.add.reduceat(token_scores, np.cumsum([0, *(len(tokens) for _, _, tokens in answers[:-1])]))

    def _forward(self, module: Any, pack: Pack, **options: Any) -> Any:
        self.tokens_read += pack.tokens.numel()
        output = module(input_ids=pack.tokens, position_ids=pack.positions, use_cache=False, pack=pack, **options)
        if not pack.layers_done:
            raise UnpackableError
        return output


def best_scorer(model: Any, exact: bool) -> PackedScorer | SeparateScorer:
    """The packed scorer if the model mixes tokens by plain attention alone and passes a trial, else the separate."""
    separate, packed = SeparateScorer(model), PackedScorer(model)
    config = model.config.get_text_config()
    layer_types = set(getattr(config, "layer_types", None) or ())
    if not model.is_backend_compatible() or layer_types - {"full_attention", "sliding_attention"}:
        return separate
    trial: Questions = {(11, 12, 13): [Branch([14, 15], [16, 17]), Branch([18], [19])]}
    last_alone = separate.score({prefix: branches[-1:] for prefix, branches in trial.items()})[0]
    tolerance = 1e-3 if exact else 2.0
    try:
        return packed if abs(packed.score(trial)[-1] - last_alone) < tolerance else separate
    except (UnpackableError, RuntimeError, TypeError):  # such as keys and values of different widths
        return separate


class _PrefixTree(Tree):
    def __init__(self) -> None:
        super().__init__()
        self.paths: dict[Prefix, list[int]] = {}


def _merged(prefixes: Iterable[Prefix]) -> list[_PrefixTree]:
    """Prefixes that begin alike, such as the personas of one age and gender, share the work of reading that part."""
    trees: list[_PrefixTree] = []
    for prefix in sorted(prefixes):
        if not trees or len(trees[-1]) + len(prefix) > _TREE_TOKENS:
            trees.append(_PrefixTree())
        trees[-1].paths[prefix] = trees[-1].add(prefix[:-1])
    return trees


class _AnswerTree(Tree):
    """A tree that knows, for each answer, its tokens and the nodes that predict them."""

    def __init__(self, past: Past) -> None:
        super().__init__(past)
        self.answers: list[tuple[list[int], list[int]]] = []


def _grow(past: Past, root: int, branches: Sequence[Branch]) -> Iterator[_AnswerTree]:
    tree = _AnswerTree(past)
    for previous, branch in zip([None, *branches], branches, strict=False):
        shares_context = previous is not None and branch.context and branch.context == previous.context
        if len(tree) >= _TREE_TOKENS and not (shares_context and len(tree) < 2 * _TREE_TOKENS):
            yield tree
            tree = _AnswerTree(past)
        nodes = tree.add([root, *branch.context, *branch.answer[:-1]])
        tree.answers.append((nodes[-len(branch.answer) :], branch.answer))
    yield tree


def _batches(parts: Iterable[_Sized], tokens: int) -> Iterator[list[_Sized]]:
    """Consecutive parts, closed as soon as their lengths add up to `tokens`.

    Attention pads a pass's trees to the largest, so one that would add much padding starts a new batch.
    """
    batch: list[_Sized] = []
    for part in parts:
        if batch and (len(batch) + 1) * max(map(len, [*batch, part])) > _MOST_PADDED * tokens:
            yield batch
            batch = []
        batch.append(part)
        if sum(map(len, batch)) >= tokens:
            yield batch
            batch = []
    if batch:
        yield batch
