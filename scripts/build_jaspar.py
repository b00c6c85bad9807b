"""Rebuild the bundled JASPAR CORE collection: pip install pyjaspar, then run this file.

After a change of release, update deme/data/jaspar-credit.txt too.
"""

import re
import sqlite3
from collections import Counter
from contextlib import closing
from importlib.resources import files
from pathlib import Path

import numpy as np
from pyjaspar import jaspardb

RELEASE = "JASPAR2026"
DATA_DIRECTORY = Path(__file__).resolve().parents[1] / "deme" / "data"
COLUMNS = ("id", "name", "taxon", "width", "family", "species")


def read_species_names() -> dict[str, str]:
    """Return the scientific name of each NCBI taxonomy ID, which pyjaspar's motifs do not carry."""
    with closing(sqlite3.connect(str(files("pyjaspar") / "data" / f"{RELEASE}.sqlite"))) as connection:
        return {str(tax_id): name for tax_id, name in connection.execute("SELECT TAX_ID, SPECIES FROM TAX")}


def list_families(motif) -> list[str]:
    """Return the family of each factor of a motif, or the classes if JASPAR gives no family."""
    families, classes = (
        [*filter(None, map(str.strip, names))] for names in (motif.tf_family, motif.tf_class)
    )
    return families or classes


def unify_spellings(families: list[str]) -> dict[str, str]:
    """Map each family to its most frequent spelling: JASPAR has both "HD-ZF" and "HD-ZF factors"."""
    keys = {family: re.sub(r"factors|\W", "", family.lower()) for family in families}
    counts = Counter(families)
    spellings = {keys[family]: family for family in sorted(keys, key=lambda name: (counts[name], len(name)))}
    return {family: spellings[key] for family, key in keys.items()}


def main() -> None:
    motifs = sorted(jaspardb(release=RELEASE).fetch_motifs(collection="CORE"), key=lambda m: m.matrix_id)
    counts = [np.transpose([motif.counts[residue] for residue in "ACGT"]) for motif in motifs]
    np.save(DATA_DIRECTORY / "jaspar.npy", np.concatenate(counts).astype("<f4", order="C"))
    species_names = read_species_names()
    spellings = unify_spellings([*list_families(motif) for motif in motifs])
    rows = [COLUMNS]
    for motif in motifs:
        species = ", ".join(species_names[key] for key in map(str, motif.species) if key in species_names)
        family = "::".join(dict.fromkeys(map(spellings.get, list_families(motif))))
        name, taxon = motif.name.strip(), motif.tax_group.lower()
        rows.append((motif.matrix_id, name, taxon, str(motif.length), family, species))
    text = "".join("\t".join(row) + "\n" for row in rows)
    (DATA_DIRECTORY / "jaspar.tsv").write_text(text, newline="\n")
    print(f"{len(motifs)} motifs of {RELEASE}")


if __name__ == "__main__":
    main()
