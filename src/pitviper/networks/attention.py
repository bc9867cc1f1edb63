"""The transformer layers of RGB-T Eqs. 6-8."""

from collections.abc import Callable

from torch import Tensor, nn
from torch.nn import functional as F

from pitviper.networks.settings import NetworkSettings

FUSED_FROM_TOKENS = 256  # the fused kernel saves memory on long sequences, and is slower on short ones


class Attention(nn.Module):
    """Eqs. 6 and 7, from (B, Q, C) queries to (B, K, C) keys and values."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.heads = settings.heads
        self.query, self.key, self.value, self.out = (
            nn.Linear(settings.width, settings.width) for _ in range(4)
        )

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        if queries.shape[1] == 1:
            return self._for_one(queries, keys, values)
        q, k, v = (
            projected.unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for projected in (self.query(queries), self.key(keys), self.value(values))
        )
        if self.training and q.shape[2] > FUSED_FROM_TOKENS:
            attended = F.scaled_dot_product_attention(q, k, v)
        else:
            attended = F.softmax((q * q.shape[-1] ** -0.5) @ k.transpose(2, 3), -1) @ v
        mixed: Tensor = self.out(attended.transpose(1, 2).flatten(2))
        return mixed

    def _for_one(self, query: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """The same sums in another order, which projects the one query and its answer, and no token."""
        head_width = query.shape[-1] // self.heads
        # A key's bias would cancel in the softmax.
        probes = (self.query(query).transpose(1, 2) * self.key.weight).unflatten(1, (self.heads, -1)).sum(2)
        pooled = F.softmax(probes * head_width**-0.5 @ keys.transpose(1, 2), -1) @ values
        attended = (pooled[:, :, None] * self.value.weight.unflatten(0, (self.heads, -1))).sum(-1)
        mixed: Tensor = self.out(attended.flatten(1)[:, None] + self.value.bias)
        return mixed


class Residual(nn.Module):
    """A skip connection and layer normalisation around a sub-layer."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.pre_norm = settings.pre_norm
        self.norm = nn.LayerNorm(settings.width)
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, tokens: Tensor, sublayer: Callable[[Tensor], Tensor]) -> Tensor:
        summed: Tensor = tokens + self.dropout(sublayer(self.norm(tokens) if self.pre_norm else tokens))
        return summed if self.pre_norm else self.norm(summed)


class LoneAttention(nn.Module):
    """Self-attention over one token. Its only weight is 1, which leaves the value and output projections."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.projections = nn.Sequential(*(nn.Linear(settings.width, settings.width) for _ in range(2)))
        self.residual = Residual(settings)

    def forward(self, token: Tensor) -> Tensor:
        updated: Tensor = self.residual(token, self.projections)
        return updated


class Layer(nn.Module):
    """Attention, then the feed-forward network of Eq. 8. Position codes go to queries and keys only."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.attention = Attention(settings)
        self.feed_forward = nn.Sequential(
            nn.Linear(settings.width, settings.feed_forward),
            nn.ReLU(),
            nn.Dropout(settings.dropout),
            nn.Linear(settings.feed_forward, settings.width),
        )
        self.around_attention, self.around_feed_forward = Residual(settings), Residual(settings)

    def forward(
        self, tokens: Tensor, code: Tensor, context: Callable[[Tensor], Tensor], context_code: Tensor
    ) -> Tensor:
        """Update (B, Q, C) `tokens`; `context` gives what they attend to, from their normalised selves."""

        def attend(queries: Tensor) -> Tensor:
            values = context(queries)
            attended: Tensor = self.attention(queries + code, values + context_code, values)
            return attended

        updated: Tensor = self.around_feed_forward(self.around_attention(tokens, attend), self.feed_forward)
        return updated
