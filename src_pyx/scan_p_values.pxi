# The null distribution of a window's cost, and its storage as knots of a step or piecewise linear function.


def compute_cost_cdf(
    const int32_t[:, :] costs, const double[:, :] probabilities, int64_t max_cost, double min_probability
):
    """Return ``P(sum of the columns' costs <= c)`` for c from 0 to `max_cost`.

    Columns are independent. Column i has the cost ``costs[i, j]`` with probability ``probabilities[i, j]``.
    After each column, entries below `min_probability` are dropped from both ends of the distribution.
    """
    result = np.empty(max_cost + 1)
    cdef double[::1] cdf = result, scratch = np.empty(max_cost + 1)
    cdef double *pmf = &cdf[0]
    cdef double *previous = &scratch[0]
    cdef int64_t column, outcome, cost, i, start = 0, end = 1, next_end
    cdef double probability, total = 0
    with nogil:
        pmf[0] = 1
        for column in range(costs.shape[0]):
            previous, pmf, next_end = pmf, previous, end
            for outcome in range(costs.shape[1]):
                next_end = max(next_end, min(end + costs[column, outcome], max_cost + 1))
            memset(pmf + start, 0, (next_end - start) * sizeof(double))
            for outcome in range(costs.shape[1]):
                cost, probability = costs[column, outcome], probabilities[column, outcome]
                for i in range(start, min(end, max_cost + 1 - cost)):
                    pmf[cost + i] += probability * previous[i]
            end = next_end
            while start < end and pmf[start] < min_probability:
                start += 1
            while start < end and pmf[end - 1] < min_probability:
                end -= 1
        for i in range(max_cost + 1):
            total += pmf[i] if start <= i < end else 0
            cdf[i] = min(total, 1.0)
    return result


def select_knots(const double[::1] cdf, double tolerance):
    """Return increasing indices into `cdf`, starting with 0.

    With a `tolerance` of 0, they are all the indices at which `cdf` increases. Otherwise they are a subset
    whose linear interpolation is within that relative error at all of those.
    """
    result = np.zeros(cdf.shape[0], np.int32)
    cdef int32_t[::1] knots = result
    cdef int64_t i, count = 1, anchor = 0, previous = 0
    # The slopes from `anchor` that keep every point since then within the tolerance.
    cdef double min_slope = -INFINITY, max_slope = INFINITY
    with nogil:
        for i in range(1, cdf.shape[0]):
            if cdf[i] == cdf[i - 1]:
                continue
            if previous != anchor and not (
                tolerance > 0 and min_slope <= (cdf[i] - cdf[anchor]) / (i - anchor) <= max_slope
            ):
                knots[count] = anchor = previous
                count, min_slope, max_slope = count + 1, -INFINITY, INFINITY
            if tolerance > 0:
                min_slope = max(min_slope, (cdf[i] * (1 - tolerance) - cdf[anchor]) / (i - anchor))
                max_slope = min(max_slope, (cdf[i] * (1 + tolerance) - cdf[anchor]) / (i - anchor))
            previous = i
        if previous != anchor:
            knots[count] = previous
            count += 1
    return result[:count]


def look_up_p_values(
    const int64_t[::1] motifs, const int64_t[::1] costs, const int64_t[:, ::1] directory,
    const int32_t[::1] knot_costs, const double[::1] knot_p_values,
):
    """Evaluate the CDF of ``motifs[i]`` at ``costs[i]``, for each i.

    A motif's row in `directory` holds the index of its first knot, its knot count, and 1 to interpolate
    between the knots or 0 for a step function.
    """
    result = np.empty(motifs.shape[0])
    cdef double[::1] p_values = result
    cdef int64_t i, knot, count, end, half
    with nogil:
        for i in range(motifs.shape[0]):
            knot, count = directory[motifs[i], 0], directory[motifs[i], 1]
            end = knot + count
            while count > 1:
                half = count >> 1
                knot += half if knot_costs[knot + half] <= costs[i] else 0
                count -= half
            p_values[i] = knot_p_values[knot]
            if directory[motifs[i], 2] and knot + 1 < end and costs[i] > knot_costs[knot]:
                p_values[i] += (
                    (knot_p_values[knot + 1] - knot_p_values[knot]) * (costs[i] - knot_costs[knot])
                    / (knot_costs[knot + 1] - knot_costs[knot])
                )
    return result
