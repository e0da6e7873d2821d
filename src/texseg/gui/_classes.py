"""The table of classes: colour, name, share and held-out score."""

import math

from qtpy.QtCore import QSignalBlocker, Qt
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QColorDialog, QHeaderView, QTableWidget, QTableWidgetItem

from texseg._metadata import check_names
from texseg.gui._controller import Controller

COLOUR, NAME, SHARE, SCORE = range(4)
_HEADINGS = {
    "": "Click a row to paint its class. Double-click a colour to change it.",
    "Name": "Double-click a name to change it.",
    "Share": "Of the pixels that are labelled.",
    "Score": "Intersection over union on held-out strokes.\nA low one needs more strokes.",
}


class ClassTable(QTableWidget):
    """A row for each class. The selected one is that of the brush."""

    def __init__(self, controller: Controller) -> None:
        super().__init__(0, len(_HEADINGS))
        self._controller = controller
        self._ids: list[int] = []
        self.setHorizontalHeaderLabels(list(_HEADINGS))
        for column, tip in enumerate(_HEADINGS.values()):
            self.horizontalHeaderItem(column).setToolTip(tip)
        header, modes = self.horizontalHeader(), QHeaderView.ResizeMode
        header.setSectionResizeMode(modes.ResizeToContents)
        header.setSectionResizeMode(NAME, modes.Stretch)
        header.setHighlightSections(False)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(modes.ResizeToContents)
        self.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        # Typing must stay free for napari's shortcuts.
        self.setEditTriggers(QTableWidget.EditTrigger.DoubleClicked)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.cellPressed.connect(lambda row, _: controller.pick_brush(self._ids[row]))
        self.cellDoubleClicked.connect(self._recolour)
        self.itemChanged.connect(self._rename)

    def refresh(self) -> None:
        controller, project = self._controller, self._controller.project
        if self.state() == QTableWidget.State.EditingState:
            return  # Its rows must not move under the editor.
        self._ids = controller.classes
        colours, update = project._colours_of(self._ids), controller.update
        with QSignalBlocker(self):
            self.setRowCount(len(self._ids))
            for row, i in enumerate(self._ids):
                share = update.shares.get(i) if update else None
                score = update.scores.get(i, math.nan) if update else math.nan
                self._set(row, COLOUR, str(i)).setIcon(_swatch(QColor(*colours[i])))
                self._set(row, NAME, project.names.get(i) or f"class {i}")
                self._set(row, SHARE, "" if share is None else f"{share:.1%}")
                self._set(row, SCORE, "" if math.isnan(score) else f"{score:.2f}")
                if controller.overlay and i == controller.overlay.strokes.selected_label:
                    self.selectRow(row)

    def closeEditor(self, *arguments: object) -> None:
        super().closeEditor(*arguments)
        self.refresh()

    def _set(self, row: int, column: int, text: str) -> QTableWidgetItem:
        if (item := self.item(row, column)) is None:
            self.setItem(row, column, item := QTableWidgetItem())
            if column != NAME:
                item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
            if column > NAME:
                item.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        item.setText(text)
        return item

    def _rename(self, item: QTableWidgetItem) -> None:
        named = {self._ids[item.row()]: item.text().strip()}
        with self._controller.editing():
            check_names(named)
            self._controller.project.names |= named

    def _recolour(self, row: int, column: int) -> None:
        project, class_id = self._controller.project, self._ids[row]
        if column == COLOUR:
            old = QColor(*project._colours_of([class_id])[class_id])
            if (new := QColorDialog.getColor(old, self, f"Colour of class {class_id}")).isValid():
                with self._controller.editing():
                    project.colours[class_id] = new.red(), new.green(), new.blue()


def _swatch(colour: QColor) -> QIcon:
    square = QPixmap(16, 16)
    square.fill(colour)
    icon = QIcon(square)
    icon.addPixmap(square, QIcon.Mode.Selected)  # Or selecting its row would tint it.
    return icon
