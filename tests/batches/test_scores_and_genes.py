import io

import numpy as np
import pandas as pd
import pytest

import deme
from deme.batches.planning import plan_jobs
from tests.batches.samples import SITES, generate_sample, get_statuses, read_rows
from tests.simulate import generate_sequences, write_fasta


def create_scored_frame(site_name, effect):
    """Return 600 rows. The score is `effect` for the half with the site, plus standard normal noise."""
    sequences = generate_sample(site_name) + generate_sequences(7, 300, 50)
    scores = np.repeat([effect, 0], 300) + np.random.default_rng(0).normal(size=600)
    return pd.DataFrame({"sequence": sequences, "logFC": scores})


def read_source_enrichments(directory):
    """Return each job's heat map value for its first motif."""
    rows = read_rows(directory / "heatmap.tsv")
    return {
        row["name"]: float(row["enrichment"])
        for row in rows
        if (row["source"], row["motif"]) == (row["name"], "motif_1")
    }


def test_score_and_direction_columns_give_signed_summary_and_heatmap(tmp_path, run_batch):
    create_scored_frame("a", 3).to_csv(tmp_path / "up.csv", index=False)
    create_scored_frame("b", -3).to_csv(tmp_path / "down.csv", index=False)
    write_fasta(tmp_path / "plain.fa", generate_sequences(8, 300, 50))
    write_fasta(tmp_path / "c.fa", generate_sample("c"))
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("positives,negatives,direction\nup.csv\ndown.csv\nplain.fa,c.fa,Depleted\n")
    summary = run_batch(sheet, score="logFC")
    assert np.sign(summary["effect"].tolist()).tolist() == [1, -1, -1]
    enrichments = read_source_enrichments(tmp_path / "out")
    assert enrichments["up"] > 4
    assert max(enrichments["down"], enrichments["plain"]) < 0.25
    assert "lowers the score" in (tmp_path / "out/index.html").read_text()
    assert get_statuses(run_batch(sheet, score="logFC")) == ["kept"] * 3


def test_scores_are_modelled_within_each_group(tmp_path, run_batch):
    frames = {"x": create_scored_frame("a", 3), "y": create_scored_frame("b", -3)}
    run_batch(pd.concat(frame.assign(cluster=name) for name, frame in frames.items()), score="logFC")
    expected = deme.find(frames["y"], score="logFC")
    assert (tmp_path / "out/y/motifs.tsv").read_text() == expected.table().to_tsv()


def test_row_that_sets_score_does_not_inherit_negatives():
    jobs, _ = plan_jobs(io.StringIO("positives,score\na.tsv,logFC\nb.fa,\n"), None, {"negatives": "shuffles"})
    assert [(job["score"], job["negatives"]) for job in jobs.values()] == [
        ("logFC", None),
        (None, "shuffles"),
    ]


@pytest.mark.parametrize("score", ["absent", [1.0]])
def test_invalid_score_for_groups_is_rejected_once(score):
    with pytest.raises(deme.ParameterError) as raised:
        plan_jobs(io.StringIO("sequence,group\nACGT,1\nGGGG,2\n"), None, {"score": score})
    assert raised.value.parameter == "score"


def test_gene_in_two_groups_is_not_its_own_negative():
    table = io.StringIO("p_val,cluster,gene\n0.1,1,A\n0.1,1,B\n0.1,2,B\n0.1,2,C\n")
    jobs, _ = plan_jobs(table, None, {"genome": "genome.fa", "annotation": "genes.gtf"})
    assert (jobs["1"]["positives"], jobs["1"]["negatives"]) == (["A", "B"], ["C"])


def test_groups_of_genes_give_their_promoter_motifs(tmp_path, run_batch):
    genome, annotation = tmp_path / "genome.fa", tmp_path / "genes.gtf"
    promoters = generate_sample("a") + generate_sample("b")
    genome.write_text(f">chr1\n{''.join(promoter + 'N' * 50 for promoter in promoters)}\n")
    annotation.write_text(
        "".join(
            f"chr1\tx\t{feature}\t{100 * index + 51}\t{100 * index + 100}\t.\t+\t.\t"
            f'gene_id "g{index}"; transcript_id "t{index}";\n'
            for index in range(600)
            for feature in ("transcript", "exon")
        )
    )
    rows = [{"gene": f"g{index}", "cluster": "ab"[index // 300]} for index in range(600)]
    options = {"genome": genome, "annotation": annotation, "feature": "promoter", "promoter": "-50:0"}
    summary = run_batch(rows, strand="given", **options)
    assert [SITES[row["name"]] in row["consensus"] for row in summary] == [True, True]
    assert min(read_source_enrichments(tmp_path / "out").values()) > 8
    with annotation.open("a") as stream:
        stream.write("# edited\n")
    assert get_statuses(run_batch(rows, strand="given", **options)) == ["done", "done"]
