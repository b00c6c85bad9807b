"""Fit many motifs independently, each on its own list of windows.

For sequence i with mean window odds mu_i, target y_i, offset o_i and site weight s_i:

    z_i   = log(1 - lambda + lambda * mu_i)
    eta_i = intercept + gamma * o_i + beta * z_i
    F     = precision * sum(y_i * eta_i - log(1 + exp(eta_i))), less its value at eta_i = o_i
    G     = sum(s_i * z_i)

The objective is (1 - b) * F + b * G + sum(pseudocounts * log(matrix)). An iteration takes a Newton step in
the coefficients and in lambda, and a natural-gradient step in the matrix. With b = 1 that step is EM.

The G that a fit returns has mu_i / m in place of mu_i, where m is the mean of mu in the controls (s_i = 0).
It would be 1 if the background model were true.

The sequences without a selected window all have the same z. They are pooled by their offsets into a few
rows, so that an iteration takes time only in proportion to the selected windows.
"""

from libc.math cimport fabsf

import numpy as np

include "vector_math.pxi"
include "site_residues.pxi"
include "window_selection.pxi"
include "window_odds.pxi"
include "window_sums.pxi"

cdef enum:
    # Columns of `parameters`.
    SITE_PROBABILITY = 0
    INTERCEPT = 1
    GAMMA = 2
    BETA = 3
    BIN_COUNT = 64
    ROW_ARRAY_COUNT = 11  # in `Rows`, in units of a float

# Windows with a smaller posterior probability are sampled, each representing this much probability.
cdef double SITE_QUANTUM = 0.03, MAX_SAMPLED_SITE_COUNT = 8000
# In m, a control counts up to this mu, and the value 1 has the weight of this many controls.
cdef double MAX_CONTROL_ODDS = 200, CONTROL_PSEUDOCOUNT = 300

cdef struct Bin:
    # Sums over the sequences with similar offsets.
    double size, target, offset, site_weight

cdef struct Problem:
    const double* targets
    const double* offsets
    const double* site_weights
    const uint8_t* bin_indices
    Bin bins[BIN_COUNT]
    double control_count, site_weight_total, precision, coefficient_penalty, min_odds
    int iteration_count, flank
    bint fits_site_probability
    Py_ssize_t site_capacity

cdef struct Fit:
    double* matrix
    const double* pseudocounts
    double* parameters
    double generative_weight
    double* log_likelihoods  # F, G
    double* counts
    float* scores  # z per sequence
    int32_t* sites  # rows of (start, sequence, strand)
    float* site_values  # rows of (posterior probability * site weight, odds)
    int64_t* site_count

cdef struct Rows:
    # The rows of `WindowOdds`, then the bins of the other sequences, then empty rows up to a whole vector.
    Py_ssize_t count
    double* factors
    float* sizes
    float* targets  # summed over the row's sequences, like `site_weights`
    float* site_weights
    float* offsets
    float* ones
    float* scores
    float* residuals
    float* variances
    float* values


cdef inline void add_to_bin(
    const Problem* problem, Py_ssize_t sequence, double sign, Bin* bins
) noexcept nogil:
    cdef Bin* total = bins + problem.bin_indices[sequence]
    total[0] = Bin(
        total.size + sign, total.target + sign * problem.targets[sequence],
        total.offset + sign * problem.offsets[sequence],
        total.site_weight + sign * problem.site_weights[sequence]
    )


cdef void fill_bins(
    Problem* problem, Py_ssize_t count, double low, double high, uint8_t* indices
) noexcept nogil:
    """Assign each sequence to a bin by its offset, which is from `low` to `high`, and sum over each bin."""
    cdef double scale = (BIN_COUNT - 1) / (high - low + 1e-9)
    cdef const double* offsets = problem.offsets
    cdef Py_ssize_t index, control_count = 0
    for index in range(count):
        indices[index] = <int32_t>((offsets[index] - low) * scale) & BIN_COUNT - 1
    problem.bin_indices = indices
    memset(problem.bins, 0, sizeof(problem.bins))
    for index in range(count):
        add_to_bin(problem, index, 1, problem.bins)
        control_count += problem.site_weights[index] == 0
    problem.control_count = control_count


cdef int create_rows(const Problem* problem, WindowOdds* selected, Rows* rows) noexcept nogil:
    """Return -1 if out of memory. The caller must free ``rows.factors``."""
    cdef Py_ssize_t capacity = (selected.row_count + BIN_COUNT) // LANE_COUNT * LANE_COUNT + LANE_COUNT
    rows.factors = <double*>calloc(ROW_ARRAY_COUNT * capacity, sizeof(float))
    if rows.factors == NULL:
        return -1
    cdef float* first = <float*>(rows.factors + capacity)
    rows.sizes, rows.targets, rows.site_weights = first, first + capacity, first + 2 * capacity
    rows.offsets, rows.ones, rows.scores = first + 3 * capacity, first + 4 * capacity, first + 5 * capacity
    rows.residuals, rows.variances = first + 6 * capacity, first + 7 * capacity
    rows.values = first + 8 * capacity

    cdef Bin bins[BIN_COUNT]
    cdef Py_ssize_t row, sequence, index
    memcpy(bins, problem.bins, sizeof(bins))
    for row in range(selected.row_count):
        sequence = selected.sequences[row]
        rows.sizes[row], rows.targets[row] = 1, problem.targets[sequence]
        rows.offsets[row], rows.site_weights[row] = problem.offsets[sequence], problem.site_weights[sequence]
        add_to_bin(problem, sequence, -1, bins)
    row = selected.row_count
    for index in range(BIN_COUNT):
        if bins[index].size:
            rows.sizes[row], rows.targets[row] = bins[index].size, bins[index].target
            rows.offsets[row] = bins[index].offset / bins[index].size
            rows.site_weights[row] = bins[index].site_weight
            row += 1
    rows.count = (row + LANE_COUNT - 1) // LANE_COUNT * LANE_COUNT
    for row in range(rows.count):
        rows.ones[row] = 1
    for row in range(selected.row_count, rows.count):
        selected.means[row], selected.normalizers[row] = selected.absent_mean, 0
    return 0


cdef void compute_logits(const Rows* rows, const double* coefficients) noexcept nogil:
    """Write eta of each row to `values`. The `coefficients` are the intercept, gamma and beta."""
    cdef float intercept = coefficients[0], gamma = coefficients[1], beta = coefficients[2]
    cdef Rows local = rows[0]
    cdef Py_ssize_t row
    for row in range(local.count):
        local.values[row] = intercept + gamma * local.offsets[row] + beta * local.scores[row]


cdef void compute_residuals(const Rows* rows, const double* coefficients) noexcept nogil:
    """Write the summed residual and the summed variance of each row."""
    cdef Rows local = rows[0]
    cdef float probability
    cdef Py_ssize_t row
    compute_logits(rows, coefficients)
    for row in range(local.count):
        probability = compute_logistic(local.values[row])
        local.residuals[row] = local.targets[row] - local.sizes[row] * probability
        local.variances[row] = local.sizes[row] * probability * (<float>1 - probability)


cdef void update_coefficients(const Problem* problem, const Rows* rows, double* coefficients) noexcept nogil:
    """Take one Newton step in (intercept, gamma, beta), with a ridge penalty around DEME's (0, 1, 1)."""
    cdef double system[3][4]
    cdef double factor, largest = 1, penalty = problem.coefficient_penalty / problem.precision
    cdef (const float*)[3] design = [rows.ones, rows.offsets, rows.scores]
    cdef Py_ssize_t index, row, column
    compute_residuals(rows, coefficients)
    for row in range(3):
        for column in range(row + 1):
            system[row][column] = system[column][row] = sum_products(
                rows.variances, design[row], design[column], rows.count
            )
        system[row][row] += penalty
        system[row][3] = sum_products(rows.residuals, design[row], rows.ones, rows.count)
        system[row][3] -= penalty * (coefficients[row] - (row > 0))
    # Above 1, beta would let a diffuse matrix imitate a sharp one. At that bound, it is held fixed.
    if coefficients[2] >= 1 and system[2][3] >= 0:
        system[2][2] += 1e12
    for index in range(3):
        for row in range(3):
            if row != index:
                factor = system[row][index] / system[index][index]
                for column in range(4):
                    system[row][column] -= factor * system[index][column]
    for row in range(3):
        system[row][3] /= system[row][row]
    # Newton's method overshoots where the logits are large, so beta changes by at most a bounded factor.
    largest = max(largest, max(-system[2][3] / 0.6, system[2][3] / 4) / coefficients[2])
    largest = max(largest, system[2][3] / max(1 - coefficients[2], 1e-3))
    for row in range(3):
        coefficients[row] += system[row][3] / largest


cdef void compute_site_factors(
    const WindowOdds* selected, const Rows* rows, double site_probability, const float* weights
) noexcept nogil:
    """Write the `factors` that convert a window's odds to its posterior probability times its row's weight.

    The derivative of z by lambda goes to `values`.
    """
    cdef const double* means = selected.means
    cdef const double* normalizers = selected.normalizers
    cdef Rows local = rows[0]
    cdef double reciprocal
    cdef Py_ssize_t row
    for row in range(local.count):
        reciprocal = 1 / (1 - site_probability + 1e-30 + site_probability * means[row])
        local.factors[row] = weights[row] * site_probability * normalizers[row] * reciprocal
        local.values[row] = <float>((means[row] - 1) * reciprocal)


cdef void update_matrix(
    const Data* data, const Problem* problem, const WindowOdds* selected, const Rows* rows, Fit* fit,
    double* steps
) noexcept nogil:
    """Take a step in the matrix and in lambda. `steps` has the previous step of each matrix entry."""
    cdef double site_probability = fit.parameters[SITE_PROBABILITY], gradient, curvature
    cdef float beta = fit.parameters[BETA], generative_weight = fit.generative_weight, weight
    cdef float scale = (1 - generative_weight) * problem.precision * beta, probability = site_probability
    cdef Rows local = rows[0]
    cdef Py_ssize_t row
    compute_residuals(rows, fit.parameters + INTERCEPT)
    # From here, these are the first and the negative second derivative of the objective by z.
    for row in range(local.count):
        weight = generative_weight * local.site_weights[row]
        local.residuals[row] = scale * local.residuals[row] + weight
        local.variances[row] = scale * beta * local.variances[row] + weight
    compute_site_factors(selected, rows, site_probability, local.residuals)
    if problem.fits_site_probability:
        # Beta(1.5, 1.5) prior.
        gradient = 0.5 / site_probability - 0.5 / (1 - site_probability)
        curvature = 0.5 / site_probability**2 + 0.5 / (1 - site_probability) ** 2
        gradient += sum_products(local.residuals, local.values, local.ones, local.count)
        curvature += sum_products(local.variances, local.values, local.values, local.count)
        fit.parameters[SITE_PROBABILITY] += max(
            -0.7 * site_probability, min(0.7 * (1 - site_probability), gradient / curvature)
        )
    # The posterior probability of a site.
    for row in range(selected.row_count):
        local.values[row] = probability * (<float>1 + (<float>1 - probability) * local.values[row])
    memset(local.values + selected.row_count, 0, (local.count - selected.row_count) * sizeof(float))
    curvature = sum_products(local.variances, local.values, local.ones, local.count)

    cdef double gradients[MAX_WIDTH * MAX_BASE]
    cdef double total, prior_total, normalizer, step
    cdef int size = data.alphabet_size, column, entry
    memcpy(gradients, fit.pseudocounts, selected.width * size * sizeof(double))
    count_weighted_residues(data, selected, local.factors, gradients)
    for column in range(selected.width):
        total = prior_total = normalizer = 0
        for entry in range(column * size, (column + 1) * size):
            total, prior_total = total + gradients[entry], prior_total + fit.pseudocounts[entry]
        for entry in range(column * size, (column + 1) * size):
            step = (gradients[entry] - fit.matrix[entry] * total) / (curvature + prior_total + 1e-9)
            # The curvature is underestimated where sites near the decision boundary share a rare residue.
            # A step that reverses the previous one is shortened to the secant estimate of the optimum.
            if step * steps[entry] < 0:
                step *= steps[entry] / (steps[entry] - step)
            steps[entry] = max(step, -0.9 * fit.matrix[entry])
            fit.matrix[entry] = max(fit.matrix[entry] + steps[entry], 1e-6)
            normalizer += fit.matrix[entry]
        for entry in range(column * size, (column + 1) * size):
            fit.matrix[entry] /= normalizer


cdef double compute_generative_likelihood(
    const Problem* problem, const WindowOdds* selected, const Rows* rows, double site_probability
) noexcept nogil:
    """Return G, with the mean odds relative to those of the controls."""
    cdef double total = CONTROL_PSEUDOCOUNT + problem.control_count * selected.absent_mean, is_control
    cdef Py_ssize_t row
    for row in range(selected.row_count):
        is_control = <int>(rows.site_weights[row] == 0)
        total += is_control * (min(selected.means[row], MAX_CONTROL_ODDS) - selected.absent_mean)
    cdef double scale = (CONTROL_PSEUDOCOUNT + problem.control_count) / total
    compute_log_ratios(selected.means, rows.count, site_probability, scale, rows.values)
    return sum_products(rows.site_weights, rows.values, rows.ones, rows.count)


cdef double compute_log_likelihood(const Rows* rows, const double* coefficients) noexcept nogil:
    """Return F without its precision, from log(1 + exp(eta)) = max(eta, 0) - log(logistic(abs(eta)))."""
    cdef Rows local = rows[0]
    cdef float logit
    cdef Py_ssize_t row
    compute_logits(rows, coefficients)
    for row in range(local.count):
        logit = local.values[row]
        local.values[row] = local.targets[row] * logit + local.sizes[row] * (
            compute_log(compute_logistic(fabsf(logit))) - <float>0.5 * (logit + fabsf(logit))
        )
    return sum_products(local.values, local.ones, local.ones, local.count)


cdef int collect_sites(
    const Data* data, const Problem* problem, const WindowOdds* selected, const Rows* rows, Fit* fit
) noexcept nogil:
    """Count the residues around the probable sites, and list those sites. Return -1 if out of memory."""
    # Many sites need no fine sample.
    cdef double quantum = min(0.3, max(SITE_QUANTUM, problem.site_weight_total / MAX_SAMPLED_SITE_COUNT))
    cdef double carry = quantum / 2, factor, weight
    cdef int size = data.alphabet_size, base = size + 1, span = selected.width + 2 * problem.flank
    cdef int strand, column, code
    cdef Py_ssize_t index, site, sequence
    cdef double* counts = <double*>calloc(2 * span * base, sizeof(double))
    if counts == NULL:
        return -1
    compute_site_factors(selected, rows, fit.parameters[SITE_PROBABILITY], rows.site_weights)
    for index in range(selected.count):
        factor = rows.factors[selected.rows[index]]
        weight = carry + factor * pair_sum(pair_load(selected.odds + 2 * index))
        if weight < quantum:
            carry = weight
            continue
        sequence = selected.sequences[selected.rows[index]]
        for strand in range(2):
            weight = factor * selected.odds[2 * index + strand]
            if weight < quantum:
                carry += weight
                if carry < quantum:
                    continue
                carry, weight = carry - quantum, quantum
            add_site_residues(
                data.codes, data.offsets + sequence, selected.windows[index].start - problem.flank, span,
                base, weight, counts + strand * span * base
            )
            site = fit.site_count[0]
            if site < problem.site_capacity:
                fit.sites[3 * site], fit.sites[3 * site + 1] = selected.windows[index].start, sequence
                fit.sites[3 * site + 2], fit.site_values[2 * site] = strand, <float>weight
                fit.site_values[2 * site + 1] = <float>min(
                    1e37, selected.odds[2 * index + strand] / selected.weights[2 * index + strand]
                )
                fit.site_count[0] += 1
    for column in range(span):
        for code in range(size):
            fit.counts[column * size + code] = counts[column * base + code] + counts[
                (2 * span - 1 - column) * base + size - 1 - code
            ]
    free(counts)
    return 0


cdef int fit_motif(
    const Data* data, const Problem* problem, const Profile* profile, int width, Fit fit
) noexcept nogil:
    """Return 0, or 1 if memory could not be allocated."""
    cdef WindowOdds selected
    cdef Rows rows
    cdef double steps[MAX_WIDTH * MAX_BASE]
    cdef double[3] null_coefficients = [0, 1, 0]
    cdef int iteration
    rows.factors = NULL
    cdef int status = create_window_odds(
        data, profile, fit.matrix, width, problem.min_odds, BIN_COUNT + LANE_COUNT, &selected
    ) or create_rows(problem, &selected, &rows)
    if not status:
        memset(steps, 0, width * data.alphabet_size * sizeof(double))
        for iteration in range(problem.iteration_count + 1):
            compute_mean_odds(data, fit.matrix, &selected)
            compute_log_ratios(selected.means, rows.count, fit.parameters[SITE_PROBABILITY], 1, rows.scores)
            if problem.coefficient_penalty > 0 and problem.iteration_count:
                update_coefficients(problem, &rows, fit.parameters + INTERCEPT)
            if iteration < problem.iteration_count:
                update_matrix(data, problem, &selected, &rows, &fit, steps)
        fit.log_likelihoods[0] = problem.precision * (
            compute_log_likelihood(&rows, fit.parameters + INTERCEPT)
            - compute_log_likelihood(&rows, null_coefficients)
        )
        fit.log_likelihoods[1] = compute_generative_likelihood(
            problem, &selected, &rows, fit.parameters[SITE_PROBABILITY]
        )
        scatter_scores(data, &selected, fit.parameters[SITE_PROBABILITY], rows.scores, fit.scores)
        if problem.control_count < data.sequence_count:
            status = collect_sites(data, problem, &selected, &rows, &fit)
    free(rows.factors)
    free_window_odds(&selected)
    return status != 0


def fit_motifs(
    windows, objective, double[:, :, ::1] matrices, const int64_t[::1] widths,
    const double[:, :, ::1] pseudocounts, double[:, ::1] parameters, const double[::1] generative_weights,
    profiles, *, double min_odds, double coefficient_penalty, bint fits_site_probability, int iteration_count,
    int flank, Py_ssize_t site_capacity
):
    cdef Data data = read_data(windows)
    cdef const double[::1] targets = objective.targets, offsets = objective.offsets
    cdef const double[::1] site_weights = objective.site_weights
    cdef Py_ssize_t count = matrices.shape[0], index
    cdef Problem problem
    problem.targets, problem.offsets, problem.site_weights = &targets[0], &offsets[0], &site_weights[0]
    problem.site_weight_total, problem.precision = objective.site_weight_total, objective.precision
    problem.coefficient_penalty, problem.min_odds = coefficient_penalty, min_odds
    problem.iteration_count, problem.flank = iteration_count, flank
    problem.fits_site_probability, problem.site_capacity = fits_site_probability, site_capacity
    outputs = (
        np.empty((count, 2)),
        np.zeros((count, matrices.shape[1] + 2 * flank, matrices.shape[2])),
        np.empty((count, data.sequence_count), np.float32),
        np.empty((count, site_capacity, 3), np.int32),
        np.empty((count, site_capacity, 2), np.float32),
        np.zeros(count, np.int64),
    )
    cdef double[:, ::1] log_likelihoods = outputs[0]
    cdef double[:, :, ::1] counts = outputs[1]
    cdef float[:, ::1] scores = outputs[2]
    cdef int32_t[:, :, ::1] sites = outputs[3]
    cdef float[:, :, ::1] site_values = outputs[4]
    cdef int64_t[::1] site_counts = outputs[5]
    cdef double low, high
    low, high = objective.offset_range
    # The threads share either the motifs, or the windows of each motif.
    cdef int failure_count = 0, threads = max(1, min(data.threads, count))
    data.threads = data.threads if count == 1 else 1
    cdef Profile* weights = <Profile*>malloc(count * sizeof(Profile) + data.sequence_count + 1)
    if weights == NULL:
        raise MemoryError
    try:
        for index in range(count):
            weights[index] = read_profile(profiles[index])
        with nogil:
            fill_bins(&problem, data.sequence_count, low, high, <uint8_t*>(weights + count))
            for index in prange(count, num_threads=threads, schedule="dynamic"):
                failure_count += fit_motif(&data, &problem, weights + index, widths[index], Fit(
                    &matrices[index, 0, 0], &pseudocounts[index, 0, 0], &parameters[index, 0],
                    generative_weights[index], &log_likelihoods[index, 0], &counts[index, 0, 0],
                    &scores[index, 0], &sites[index, 0, 0], &site_values[index, 0, 0], &site_counts[index]
                ))
    finally:
        free(weights)
    if failure_count:
        raise MemoryError
    return outputs
