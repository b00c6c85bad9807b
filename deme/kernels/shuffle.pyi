from deme._arrays import Int64Array, UInt8Array

def shuffle_sequences(
    codes: UInt8Array,
    offsets: Int64Array,
    source_indices: Int64Array,
    target_indices: Int64Array,
    k: int,
    alphabet_size: int,
    random_seed: int,
    threads: int,
) -> None:
    """Overwrite each target sequence with a uniform shuffle of its source that preserves the k-mer counts.

    Parameters
    ----------
    codes, offsets : ndarray
        Sequence i is ``codes[offsets[i]:offsets[i + 1]]``. Unknown residues keep their positions.
    source_indices, target_indices : ndarray, shape (shuffle count,)
        A target must have the length of its source.
    k : int
        At most 4 for nucleotides, and 2 for proteins.
    alphabet_size : int
    random_seed : int
        A shuffle depends on this and on its target index, not on `threads`.
    threads : int
    """
