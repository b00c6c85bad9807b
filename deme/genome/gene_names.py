"""Lookup of genes by identifier, symbol, transcript identifier, database reference or synonym."""

import re
from collections.abc import Callable, Iterator, Sequence
from urllib.parse import unquote

import numpy as np

from deme._arrays import BoolArray, Int64Array

IDENTIFIER_KEYS = ("gene_id", "locus_tag")
SYMBOL_KEYS = ("gene_name", "gene", "Name", "gene_symbol")
REFERENCE_KEYS = ("Dbxref", "dbxref", "db_xref", "hgnc_id")
SYNONYM_KEYS = ("gene_synonym", "Alias", "old_locus_tag")

type _Entries = list[tuple[str, int]]  # names with their indices
type _Normalizer = Callable[[str], str]  # applied to all names at once, one per line


def parse_attributes(text: bytes, keys: tuple[str, ...]) -> list[tuple[str, str]]:
    """Return the attributes with these `keys` from the ninth column of GTF or GFF3. A key may repeat."""
    pattern = rf'; *({"|".join(keys)})(?:=([^;]*)| +"([^"]*)"| +([^;]*))'
    matches = re.findall(pattern, ";" + text.decode(errors="replace"))
    return [
        (key, quoted or plain or unquote(escaped).replace("\n", " "))
        for key, escaped, quoted, plain in matches
    ]


class GeneNameIndex:
    """Finds names in a series of tables, from exact identifiers down to synonyms.

    Parameters
    ----------
    identifiers : list of str
        Identifier of each index of the annotation.
    gene_attributes : dict of int to bytes
        Attribute column of each gene.
    transcripts : ndarray of int64
        Indices of the transcripts.
    ranks : ndarray of int64, shape (index_count,)
        A name of several genes stands for the one of lowest rank, and is ambiguous if there is a tie.
    """

    def __init__(
        self,
        identifiers: list[str],
        gene_attributes: dict[int, bytes],
        transcripts: Int64Array,
        ranks: Int64Array,
    ) -> None:
        self._identifiers, self._transcripts, self._ranks = identifiers, transcripts, ranks
        self._gene_attributes = gene_attributes
        self._tables: list[tuple[dict[str, int], _Normalizer]] = []
        self._unbuilt_tables = self._build_tables()

    def find_names(self, names: Sequence[str]) -> tuple[Int64Array, BoolArray]:
        """Return the gene or transcript of each name, or 0, and whether the name is ambiguous."""
        indices = np.zeros(len(names), np.int64)
        pending = [row for row, name in enumerate(names) if name]
        tables = self._iterate_tables()
        while pending and (item := next(tables, None)):
            table, normalize = item
            keys = _normalize_names([names[row] for row in pending], normalize)
            indices[pending] = [table.get(key, 0) for key in keys]
            pending = [row for row, key in zip(pending, keys, strict=True) if key not in table]
        return np.abs(indices), indices < 0

    def _iterate_tables(self) -> Iterator[tuple[dict[str, int], _Normalizer]]:
        yield from self._tables
        for table in self._unbuilt_tables:
            self._tables.append(table)
            yield table

    def _build_tables(self) -> Iterator[tuple[dict[str, int], _Normalizer]]:
        """Yield each table with the normalizer of its keys. The later ones are rarely needed."""
        identifiers = [(self._identifiers[gene], gene) for gene in self._gene_attributes]
        symbols, references, synonyms = [], [], []
        for gene, text in self._gene_attributes.items():
            for key, value in parse_attributes(
                text, IDENTIFIER_KEYS + SYMBOL_KEYS + REFERENCE_KEYS + SYNONYM_KEYS
            ):
                if key in SYMBOL_KEYS:
                    symbols.append((value, gene))
                elif key in REFERENCE_KEYS:  # NCBI's and SGD's own identifiers are used without a prefix
                    items = value.split(",")
                    references += [
                        (item.removeprefix("GeneID:").removeprefix("SGD:"), gene) for item in items
                    ]
                elif key in SYNONYM_KEYS:
                    synonyms += [(item.strip(), gene) for item in value.split(",")]
                elif value != self._identifiers[gene]:
                    identifiers.append((value, gene))
        # Exact case comes first: Drosophila's dl and Dl are different genes.
        yield self._build_table(identifiers + symbols, str)
        yield self._build_table(identifiers + symbols, _remove_case_and_prefix)
        yield self._build_table(identifiers, _remove_version)
        yield self._build_table(references, str.casefold)
        names = [self._identifiers[index] for index in self._transcripts.tolist()]
        keys = _normalize_names(names, _remove_accession_version)
        yield dict(zip(keys, self._transcripts.tolist(), strict=True)), _remove_accession_version
        table, normalize = self._build_table(synonyms, str.casefold)
        yield {name: gene for name, gene in table.items() if gene > 0}, normalize

    def _build_table(self, entries: _Entries, normalize: _Normalizer) -> tuple[dict[str, int], _Normalizer]:
        """Map each name to its first index of lowest rank, negated if another index has that rank."""
        indices = np.array([index for _, index in entries], np.int64)
        order = np.argsort(self._ranks[indices], kind="stable")[::-1]
        keys, indices = (
            _normalize_names([entries[row][0] for row in order.tolist()], normalize),
            indices[order],
        )
        table = dict(zip(keys, indices.tolist(), strict=True))
        best = np.array([table[key] for key in keys], np.int64)
        for row in np.flatnonzero((best != indices) & (self._ranks[best] == self._ranks[indices])).tolist():
            table[keys[row]] = -int(best[row])
        return table, normalize


def _normalize_names(names: list[str], normalize: _Normalizer) -> list[str]:
    return normalize("\n" + "\n".join(names) + "\n").split("\n")[1 : len(names) + 1]


def _remove_case_and_prefix(lines: str) -> str:
    """Ensembl's GFF3 has gene:ID and transcript:ID, and NCBI's has gene-SYMBOL and rna-ID."""
    return re.sub(r"\n(?:gene|transcript|rna)[:-]", "\n", lines.casefold())


def _remove_version(lines: str) -> str:
    return re.sub(r"\.\d+(?:_\d+)?\n", "\n", _remove_case_and_prefix(lines))


def _remove_accession_version(lines: str) -> str:
    """Isoforms are often numbered like versions (AT1G01010.1), so only accessions lose their suffix."""
    names = _remove_case_and_prefix(lines).split("\n")
    prefixes = ("ens", "nm_", "nr_", "xm_", "xr_")
    return "\n".join([name.partition(".")[0] if name.startswith(prefixes) else name for name in names])
