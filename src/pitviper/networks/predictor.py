"""The model predictor of RGB-T Eqs. 1-10: encodings, encoder and decoder."""

import torch
from torch import Tensor, nn

from pitviper.networks import grid
from pitviper.networks.attention import Layer, LoneAttention
from pitviper.networks.settings import TOKEN_STRIDE_PX, NetworkSettings


class Predictor(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.settings = settings
        width = settings.width
        self.foreground = nn.Parameter(torch.randn(width) * 0.5)
        self.test_embedding = nn.Parameter(torch.randn(width) * 0.1)
        self.extent = nn.Sequential(
            *(nn.Linear(4, width // 4), nn.BatchNorm1d(width // 4), nn.ReLU()),
            *(nn.Linear(width // 4, width), nn.BatchNorm1d(width), nn.ReLU()),
            nn.Linear(width, width),
        )
        self.encoder = nn.ModuleList(Layer(settings) for _ in range(settings.encoder_layers))
        self.decoder = nn.ModuleList(Layer(settings) for _ in range(settings.decoder_layers))
        self.self_attention = nn.ModuleList(
            LoneAttention(settings) for _ in self.decoder if settings.decoder_self_attention
        )
        self.encoder_norm = nn.LayerNorm(width) if settings.pre_norm else nn.Identity()
        self.decoder_norm = nn.LayerNorm(width)
        # A one-way encoder never updates memory tokens, so this tells the recent frame from the first.
        self.recent_embedding = None if settings.joint_encoder else nn.Parameter(torch.randn(width) * 0.1)

    def label(self, tokens: Tensor, boxes: Tensor) -> Tensor:
        """Eq. 4: add the target's location and extent to a memory frame's (B, M, C) tokens."""
        points = grid.cell_centres(self.settings.memory_px // TOKEN_STRIDE_PX, TOKEN_STRIDE_PX, boxes.device)
        location = grid.gaussian_label(boxes, points, self.settings.target_px)[..., None] * self.foreground
        distances = grid.edge_distances(boxes, points) / self.settings.memory_px
        labelled: Tensor = tokens + location + self.extent(distances.flatten(0, 1)).view_as(tokens)
        return labelled

    def forward(
        self, first: Tensor, recent: Tensor, test: Tensor, side: int
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Encoded test tokens (B, T, C) and target model (B, 1, C) for scores, then both again for boxes.

        The recent frame's box is only an estimate, so the model for boxes comes from the first frame alone.
        """
        test = test + self.test_embedding  # Eq. 5
        if self.recent_embedding is not None:
            recent = recent + self.recent_embedding
        count = test.shape[1]
        code = self._codes(side, test.device)
        encoded = self._encode(torch.cat([recent, first], 1), test, code)
        without_recent = code[recent.shape[1] :]
        if self.settings.joint_encoder:
            from_first = self._encode(first, test, without_recent)
        else:
            from_first = encoded[:, recent.shape[1] :]
        return (
            encoded[:, -count:],
            self._decode(encoded, code),
            from_first[:, -count:],
            self._decode(from_first, without_recent),
        )

    def _codes(self, test_cells: int, device: torch.device) -> Tensor:
        memory_cells = self.settings.memory_px // TOKEN_STRIDE_PX
        search_cells = self.settings.search_px // TOKEN_STRIDE_PX
        sides = memory_cells, memory_cells, test_cells
        return torch.cat(
            [grid.position_code(side, search_cells, self.settings.width, device) for side in sides]
        )

    def _encode(self, memory: Tensor, test: Tensor, code: Tensor) -> Tensor:
        """Eq. 9: memory tokens, then test tokens."""
        fixed = 0 if self.settings.joint_encoder else memory.shape[1]
        everything = torch.cat([memory, test], 1)
        kept, tokens = everything[:, :fixed], everything[:, fixed:]
        for layer in self.encoder:
            tokens = layer(tokens, code[fixed:], lambda own: torch.cat([kept, own], 1), code)
        return torch.cat([kept, self.encoder_norm(tokens)], 1)

    def _decode(self, encoded: Tensor, code: Tensor) -> Tensor:
        """Eq. 10."""
        model = encoded.new_zeros(1, 1, self.settings.width)  # alike for every target, until it has attended
        for index, layer in enumerate(self.decoder):
            if self.self_attention:
                model = self.self_attention[index](model)
            model = layer(model, self.foreground, lambda _: encoded, code)
        normalised: Tensor = self.decoder_norm(model)
        return normalised
