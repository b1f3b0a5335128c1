"""Numbered statements and their proofs. numbering.py assigns the numbers."""

from typing import Any, ClassVar

from docutils import nodes
from docutils.parsers.rst import directives
from sphinx.util.docutils import SphinxDirective

THEOREM_KINDS = ("theorem", "lemma", "proposition", "corollary", "definition", "remark")


class _HeadedBlock(SphinxDirective):
    has_content = True
    optional_arguments = 1
    final_argument_whitespace = True

    def parse_argument(self, template: str) -> list[nodes.Node]:
        """Return the argument, formatted by `template` and parsed, or no nodes if there is none."""
        if not self.arguments:
            return []
        parsed, messages = self.state.inline_text(template.format(self.arguments[0]), self.lineno - 1)
        return [nodes.Text(" "), *parsed, *messages]

    def create_block(self, css_class: str, heading: list[nodes.Node]) -> nodes.container:
        """Return the content in a container whose first paragraph starts with `heading`."""
        self.assert_has_content()
        block = nodes.container(classes=[css_class])
        self.set_source_info(block)
        self.state.nested_parse(self.content, self.content_offset, block)
        if not (block.children and isinstance(block[0], nodes.paragraph)):
            block.insert(0, nodes.paragraph())
        block[0][:0] = [*heading, nodes.Text(" ")]
        return block


class TheoremDirective(_HeadedBlock):
    """A statement with an optional title as its argument. The directive's name is its kind."""

    option_spec: ClassVar[dict[str, Any]] = dict.fromkeys(["label", "name"], directives.unchanged_required)

    def run(self) -> list[nodes.Node]:
        kind = self.name.capitalize()
        block = self.create_block(
            "theorem", [nodes.strong("", kind), *self.parse_argument("({})"), nodes.Text(".")]
        )
        block["theorem_kind"] = kind
        block["numbering_key"] = self.env.docname, self.env.new_serialno("numbering")
        if not (label := self.options.get("label") or self.options.get("name")):
            return [block]
        target = nodes.target(names=[nodes.fully_normalize_name(label)])
        self.set_source_info(target)
        self.state.document.note_explicit_target(target)
        return [target, block]


class ProofDirective(_HeadedBlock):
    """A proof. Its optional argument follows the word "Proof"."""

    def run(self) -> list[nodes.Node]:
        heading = nodes.emphasis("", "Proof", *self.parse_argument("{}"), nodes.Text("."))
        block = self.create_block("proof", [heading])
        last = block[-1]
        while isinstance(last, nodes.bullet_list | nodes.enumerated_list | nodes.list_item) and last.children:
            last = last[-1]
        if not isinstance(last, nodes.paragraph):
            block += (last := nodes.paragraph())
        last += nodes.raw("", r"\proofendmark{}", format="latex")
        last += nodes.raw(
            "", '<span class="proof-end" role="img" aria-label="End of proof"></span>', format="html"
        )
        return [block]
