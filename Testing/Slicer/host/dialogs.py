"""Modal dialogs that take their answers from a test."""

from PyQt5 import QtCore, QtWidgets

answers = []  # True or False for a question, a path or "" for a file dialog
questions = []  # the text of each question asked


class ctkMessageBox(QtWidgets.QMessageBox):
    def exec_(self):
        assert self.textFormat() == QtCore.Qt.PlainText
        questions.append(self.text())
        return self.Yes if answers.pop(0) else self.No


class QFileDialog:
    """PythonQt returns the path alone, where PyQt returns a pair."""

    @staticmethod
    def getExistingDirectory(_parent, _title, _start):
        return str(answers.pop(0))

    @staticmethod
    def getOpenFileName(_parent, _title, _start, _file_types):
        return str(answers.pop(0))

    getSaveFileName = getOpenFileName
