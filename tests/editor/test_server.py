"""`derive lsp`, driven over its standard input and output as an editor drives it."""

import json
import subprocess
import sys
import threading

import pytest

SLIP = "Let $a, b$ be real 🙂, so $(a-b)^2 = a^2 + 2ab + b^2$."


class Editor:
    def __init__(self, server):
        self.server, self.count, self.published = server, 0, []

    def send(self, method, number=None, **params):
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params} | ({"id": number} if number else {}))
        self.server.stdin.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
        self.server.stdin.flush()

    def ask(self, method, **params):
        self.count += 1
        self.send(method, self.count, **params)
        while True:
            headers = dict(line.split(b": ") for line in iter(lambda: self.server.stdout.readline().strip(), b""))
            message = json.loads(self.server.stdout.read(int(headers[b"Content-Length"])))
            if message.get("id") == self.count:
                return message["result"]
            self.published.append(message["params"])

    def open(self, uri, text, language="latex"):
        self.send("textDocument/didOpen", textDocument={"uri": uri, "languageId": language, "version": 1, "text": text})

    def change(self, uri, text, version):
        self.send(
            "textDocument/didChange", textDocument={"uri": uri, "version": version}, contentChanges=[{"text": text}]
        )

    def hover(self, uri, line, character):
        found = self.ask(
            "textDocument/hover", textDocument={"uri": uri}, position={"line": line, "character": character}
        )
        return found and found["contents"]["value"]

    def diagnostics(self, uri):
        self.hover(uri, 0, 0)  # which waits for the check
        return [each for each in self.published if each["uri"] == uri][-1]["diagnostics"]


@pytest.fixture(scope="module")
def editor():
    command = [sys.executable, "-m", "derive", "lsp", "--stdio", "--assume", "S is symmetric"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        (watchdog := threading.Timer(60, server.kill)).start()
        editor = Editor(server)
        editor.ask("initialize", processId=None, rootUri=None, capabilities={})
        yield editor
        editor.ask("shutdown")
        editor.send("exit")
        server.stdin.close()
        status = server.wait()
        watchdog.cancel()
    assert status == 0


@pytest.mark.parametrize(("before", "line"), [("", 0), ("\ufeff", 0), ("One.\r\n\x0c\u2028Two.\r\n", 2)])
def test_a_slip_is_an_error_on_its_term_and_has_a_fix(editor, before, line):
    editor.open(uri := f"untitled:{len(before)}", before + SLIP)
    (error,) = editor.diagnostics(uri)
    units = (before.rpartition("\n")[2] + SLIP).encode("utf-16-le")

    def text(span):
        assert span["start"]["line"] == span["end"]["line"] == line
        return [
            part.decode("utf-16-le")
            for part in (units[: 2 * span["start"]["character"]], units[2 * span["end"]["character"] :])
        ]

    assert (error["severity"], error["code"]) == (1, "not-equal")
    assert "2ab".join(text(error["range"])).endswith(SLIP)
    context = {"diagnostics": [error]}
    (action,) = editor.ask("textDocument/codeAction", textDocument={"uri": uri}, range=error["range"], context=context)
    (edit,) = action["edit"]["changes"][uri]
    assert edit["newText"].join(text(edit["range"])).endswith(SLIP.replace("+ 2", "- 2"))


def test_hovering_gives_the_verdict_the_reading_and_the_grounds(editor):
    editor.open(
        "untitled:hover", "Let $A$ be symmetric.\n\n$A^T(A + S) = A A + A S^T$ and $f(x+y) = q(x) + z$", "markdown"
    )
    shown = editor.hover("untitled:hover", 2, 12)
    assert shown.startswith("**tested**") and "Aᵀ·(A + S)" in shown and "line 1: A is symmetric" in shown
    assert editor.hover("untitled:hover", 0, 1) is None and editor.hover("untitled:never-opened", 0, 0) is None


def test_an_undecided_step_is_a_hint_and_what_is_not_read_a_warning(editor):
    editor.open("untitled:quiet", "\\input{gone}\n\\[ (a + b)^2 = (a + c)(b + d) \\]")
    found = {(each["severity"], each["range"]["start"]["line"]) for each in editor.diagnostics("untitled:quiet")}
    assert found == {(4, 1), (2, 0)}


def test_a_chapter_has_the_macros_of_its_main_file_as_last_saved(editor, tmp_path):
    main, chapter = tmp_path / "main.tex", tmp_path / "my chapter.tex"
    chapter.write_text("")
    uri, errors = chapter.as_uri(), []
    editor.open(uri, r"\[ \twice{x} = x + x \]")
    for factor in "23":
        main.write_text(rf"\documentclass{{book}}\def\twice#1{{{factor}#1}}\begin{{document}}\input{{my chapter}}")
        editor.send("textDocument/didSave", textDocument={"uri": main.as_uri()})
        errors.append([each["severity"] for each in editor.diagnostics(uri)])
    assert errors == [[], [1]]
    editor.send("textDocument/didClose", textDocument={"uri": uri})
    assert editor.diagnostics(uri) == []


def test_a_newer_edit_drops_the_work_on_an_older_one(editor):
    long = "\n\n".join(f"$(x + {k})^2 = x^2 + {2 * k} x + {k * k}$" for k in range(2, 400))
    editor.open(uri := "untitled:long", long)
    editor.change(uri, SLIP, 2)
    assert len(editor.diagnostics(uri)) == 1
    assert [each["version"] for each in editor.published if each["uri"] == uri] == [2]
