"""Which printed lines of a table make one row, because a cell wraps."""

from itertools import pairwise
from statistics import median, median_low

from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.layout.pieces import usual_height
from ocr_eval_mcp.layout.prose import is_amount, is_list_marker, is_number
from ocr_eval_mcp.layout.rules import Rules
from ocr_eval_mcp.layout.table_columns import Entry

Entries = list[Entry]
# A table's head has at most this many lines.
HEAD_LINES = 6


def find_rows(lines: list[Entries], rules: Rules) -> list[list[Entries]]:
    """The lines of each row."""
    bands = [[lines[0]]]
    for upper, lower in pairwise(lines):
        if rules_between(upper, lower, rules):
            bands.append([])
        bands[-1].append(lower)
    could_be_rows = [_could_be_one_row(band) for band in bands]
    has_grid = len(bands) >= 2 and len(rules.down) >= 3
    is_ruled = (has_grid or len(bands) >= 4) and sum(could_be_rows[1:]) > 0.6 * len(bands[1:])
    spacing = _Spacing(lines)
    rows: list[list[Entries]] = []
    for at, band in enumerate(bands):
        is_whole = could_be_rows[at] and (is_ruled or _is_head(bands, at))
        rows.append([band[0]])
        for line in band[1:]:
            if is_whole and is_ruled and has_grid:
                wraps = True
            else:
                # A label under a row of headings opens the first section.
                is_label = len(line) == 1 and line[0].first == 0 < line[0].last and len(rows[-1][-1]) > 1
                wraps = not is_label and not _nests(rows[-1], line) and (is_whole or spacing.wraps(rows[-1], line))
            if not wraps:
                rows.append([])
            rows[-1].append(line)
    return rows


def _middle(line: Entries) -> float:
    return median(entry.piece.box.mid_y for entry in line)


def rules_between(upper: Entries, lower: Entries, rules: Rules) -> list[Box]:
    """Without those that only underline a word."""
    top, bottom = _middle(upper), _middle(lower)
    boxes = [entry.piece.box.grown(entry.piece.height / 3) for entry in upper if entry.first == entry.last]
    return [
        rule
        for rule in rules.across
        if top < rule.mid_y <= bottom and not any(box.x0 < rule.x0 and rule.x1 < box.x1 for box in boxes)
    ]


def _is_head(bands: list[list[Entries]], at: int) -> bool:
    """The first band, or the one under a single line of headings across columns."""
    above, below = (sum(map(len, part)) for part in (bands[: at + 1], bands[at + 1 :]))
    if at > 1 or above > min(HEAD_LINES, below + 1):
        return False
    texts = [entry.piece.text for line in bands[at] for entry in line]
    return not any(map(is_amount, texts)) if at == 0 else len(bands[0]) == 1 and not any(map(is_number, texts))


def _stacked(row: list[Entries], line: Entries) -> list[tuple[Entry, Entry]]:
    """Each entry of the line that would go under one of the row, with that one."""
    lowest = {column: entry for each in row for entry in each for column in entry.columns}
    return [(above, entry) for entry in line if (above := next(filter(None, map(lowest.get, entry.columns)), None))]


def _nests(row: list[Entries], line: Entries) -> bool:
    """Whether a heading across columns stands over several of the line's entries, or the reverse."""
    entries = [entry for each in row for entry in each]
    return any(
        len({other.first for other in others if other.first <= wide.last and wide.first <= other.last}) > 1
        for own, others in ((entries, line), (line, entries))
        for wide in own
        if wide.first < wide.last
    )


def _are_two_values(above: Entry, below: Entry) -> bool:
    upper, lower = above.piece.text, below.piece.text
    is_remark = lower[0] in "([" and upper[0] not in "(["
    is_value = is_amount(lower) or (is_number(upper) and is_number(lower))
    return is_value and not is_remark and (upper[-1] not in ",-–/;±" or len(upper) == 1)


def _goes_on(text: str) -> bool:
    return text[0].islower() or text[0] in "(&"


def _could_be_one_row(band: list[Entries]) -> bool:
    """Whether what lies between two rules could be the wrapped cells of one row."""
    doubt, first = 0.0, band[0][0].first if len(band) < 6 else median_low(line[0].first for line in band)
    for at, line in enumerate(band[1:], 1):
        pairs = _stacked(band[:at], line)
        values = sum(_are_two_values(*pair) for pair in pairs)
        has_label = line[0].first <= first and not _goes_on(line[0].piece.text)
        if values >= max(2, 0.5 * len(line)) or (values and has_label and len(line) > 1):
            doubt += 1 if has_label else 0.5
        elif has_label and len(pairs) >= max(2, 0.75 * len(band[0])):
            doubt += 0 if any(_goes_on(entry.piece.text) for entry in line) else 0.25
        if doubt >= 1:
            return False
    return True


class _Spacing:
    """How a table sets its rows, by which a wrapped line is told from a new row where no rule says."""

    def __init__(self, lines: list[Entries]) -> None:
        self.height = usual_height(entry.piece for line in lines for entry in line)
        enough = max(2, 0.75 * sorted(map(len, lines))[len(lines) * 3 // 4])
        full = [line for line in lines if len(line) >= enough]
        steps = [_middle(lower) - _middle(upper) for upper, lower in pairwise(lines) if len(lower) >= enough]
        self.row_step = sorted(steps)[(len(steps) - 1) // 2] if steps else self.height
        self.has_habits = len(full) >= 3
        self.widths: dict[int, float] = {}
        for entry in (entry for line in lines for entry in line if entry.first == entry.last):
            self.widths[entry.first] = max(self.widths.get(entry.first, 0.0), entry.piece.box.width)
        # The columns whose cells start with a small letter anyway.
        balance: dict[int, int] = {}
        for entry in (entry for line in full for entry in line):
            balance[entry.first] = balance.get(entry.first, 0) + (1 if entry.piece.text[0].islower() else -1)
        self.lower_case = {column for column, count in balance.items() if count > 0}

    def wraps(self, row: list[Entries], line: Entries) -> bool:
        step, pairs = _middle(line) - _middle(row[-1]), _stacked(row, line)
        if any(_are_two_values(*pair) for pair in pairs):
            return False
        # Cells that are centred in their row stand between each other's lines.
        if step < 0.7 * min(self.height, self.row_step) or (step < 0.75 * self.height and not pairs):
            return True
        if not pairs or step > min(max(1.15 * self.row_step, 1.3 * self.height), 2.2 * self.height):
            return False
        if self.has_habits and step < 0.8 * self.row_step:
            return True
        filled = {entry.first for each in row for entry in each}
        is_shorter = len(line) == len(pairs) < len(filled)
        going = [self._runs_on(*pair) for pair in pairs]
        if all(going) or (any(going) and is_shorter):
            return True
        # Amounts may stand on a row's last line.
        has_ended = len(row) > 1 and any(is_amount(entry.piece.text) for entry in row[-1])
        if has_ended and not any(self._had_no_room(*pair) for pair in pairs):
            return False
        # Text under text, with the row's first column left empty.
        is_text = not any(is_number(above.piece.text) for above, _ in pairs)
        takes_amounts = len(pairs) == 1 and not any(is_amount(entry.piece.text) for each in row for entry in each)
        return self.has_habits and line[0].first > min(filled) and is_text and (is_shorter or takes_amounts)

    def _runs_on(self, above: Entry, below: Entry) -> bool:
        upper, lower = above.piece, below.piece
        if upper.letters > 2 and (upper.text[-1] in "-,/&" or upper.text.count("(") > upper.text.count(")")):
            return True
        if upper.text.endswith(":") or is_list_marker(lower.words[0].text) or below.first in self.lower_case:
            return False
        return self._had_no_room(above, below) and _goes_on(lower.text)

    def _had_no_room(self, above: Entry, below: Entry) -> bool:
        needed = above.piece.box.width + self.height + below.piece.boxes[0].width
        return needed > 0.85 * self.widths.get(above.first, 0.0)
