"""Places on a page, and maps between them."""

from collections.abc import Iterable
from typing import NamedTuple


class Box(NamedTuple):
    x0: float
    y0: float
    x1: float
    y1: float

    @property
    def width(self) -> float:
        return self.x1 - self.x0

    @property
    def height(self) -> float:
        return self.y1 - self.y0

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def mid_x(self) -> float:
        return (self.x0 + self.x1) / 2

    @property
    def mid_y(self) -> float:
        return (self.y0 + self.y1) / 2

    def x_overlap(self, other: Box) -> float:
        return min(self.x1, other.x1) - max(self.x0, other.x0)

    def y_overlap(self, other: Box) -> float:
        return min(self.y1, other.y1) - max(self.y0, other.y0)

    def grown(self, margin: float) -> Box:
        return Box(self.x0 - margin, self.y0 - margin, self.x1 + margin, self.y1 + margin)

    def shared_area(self, other: Box) -> float:
        return max(0.0, self.x_overlap(other)) * max(0.0, self.y_overlap(other))

    def iou(self, other: Box) -> float:
        shared = self.shared_area(other)
        return shared and shared / (self.area + other.area - shared)

    def holds(self, other: Box) -> bool:
        return self.x0 <= other.x0 and self.y0 <= other.y0 and other.x1 <= self.x1 and other.y1 <= self.y1

    def holds_middle_of(self, other: Box) -> bool:
        return self.x0 <= other.mid_x <= self.x1 and self.y0 <= other.mid_y <= self.y1


class Segment(NamedTuple):
    """A ruling line, from (x0, y0) to (x1, y1)."""

    x0: float
    y0: float
    x1: float
    y1: float


def enclosing(boxes: Iterable[Box | None]) -> Box | None:
    known = [box for box in boxes if box]
    if not known:
        return None
    x0, y0, x1, y1 = zip(*known, strict=True)
    return Box(min(x0), min(y0), max(x1), max(y1))


class Affine(NamedTuple):
    """Maps (x, y) to (xx * x + xy * y + dx, yx * x + yy * y + dy)."""

    xx: float = 1.0
    xy: float = 0.0
    dx: float = 0.0
    yx: float = 0.0
    yy: float = 1.0
    dy: float = 0.0

    def point(self, x: float, y: float) -> tuple[float, float]:
        return self.xx * x + self.xy * y + self.dx, self.yx * x + self.yy * y + self.dy

    def corners(self, box: Box) -> list[tuple[float, float]]:
        x0, y0, x1, y1 = box
        return [self.point(x0, y0), self.point(x1, y0), self.point(x1, y1), self.point(x0, y1)]

    def box(self, box: Box) -> Box:
        xs, ys = zip(*self.corners(box), strict=True)
        return Box(min(xs), min(ys), max(xs), max(ys))

    def then(self, after: Affine) -> Affine:
        dx, dy = after.point(self.dx, self.dy)
        xx, xy = after.xx * self.xx + after.xy * self.yx, after.xx * self.xy + after.xy * self.yy
        yx, yy = after.yx * self.xx + after.yy * self.yx, after.yx * self.xy + after.yy * self.yy
        return Affine(xx, xy, dx, yx, yy, dy)

    def inverse(self) -> Affine:
        area = self.xx * self.yy - self.xy * self.yx
        turn = Affine(self.yy / area, -self.xy / area, 0, -self.yx / area, self.xx / area, 0)
        return Affine(dx=-self.dx, dy=-self.dy).then(turn)


def merged(boxes: Iterable[Box], share: float = 0.0) -> list[Box]:
    """Boxes around these, of which no two overlap by more than a share of the smaller."""
    done: list[Box] = []
    for box in boxes:
        while touched := [other for other in done if box.shared_area(other) > share * min(box.area, other.area)]:
            done = [other for other in done if other not in touched]
            box = enclosing([box, *touched]) or box
        done.append(box)
    return sorted(done, key=lambda box: (box.y0, box.x0))
