/* CPU kernels for the tests of what a check says: where errors lie, its advice and its warnings. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Copies x. From `first` on, the first `width` of every `period` elements are scaled by 1 + error,
 * and `error` grows along the buffer if `grows`. */
void spoil(const float *x, float *y, int n, int first, int width, int period, float error,
           int grows)
{
    for (int i = 0; i < n; i++) {
        float size = grows ? error * (float)i / (float)n * (i % 2 ? -1.0F : 1.0F) : error;
        y[i] = i >= first && (i - first) % period < width ? x[i] * (1 + size) : x[i];
    }
}

void scale(const float *x, float *y, int n, float factor, float offset)
{
    for (int i = 0; i < n; i++)
        y[i] = x[i] * factor + offset;
}

void step(const float *x, float *y, int n, float rate)
{
    for (int i = 0; i < n; i++)
        y[i] -= rate * x[i];
}

void imprecise_with_scratch(const float *x, float *y, const float *scratch, int n)
{
    for (int i = 0; i < n; i++)
        y[i] = x[i] * 1.001F + scratch[i];
}

void third(const uint8_t *x, uint8_t *y, int n, int rounding)
{
    for (int i = 0; i < n; i++)
        y[i] = (uint8_t)((x[i] + rounding) / 3);
}

void argmax(const float *x, int32_t *y, float *top, int rows, int columns, int takes_last)
{
    for (int row = 0; row < rows; row++, x += columns) {
        y[row] = 0;
        for (int i = 0; i < columns; i++)
            y[row] = x[i] > x[y[row]] || (takes_last && x[i] == x[y[row]]) ? i : y[row];
        top[row] = x[y[row]];
    }
}

void reverse(const char *x, char *y, int n, int size, int backwards)
{
    for (long i = 0; i < n; i++)
        memcpy(y + i * size, x + (backwards ? n - 1 - i : i) * size, size);
}

/* After its first few calls, it skips its work in all but one call of each `period`. */
void seldom(const float *x, float *y, int n, int period)
{
    static int calls;
    if (calls++ < 3 || calls % period == 0)
        scale(x, y, n, 1, 0);
}

void pack(float **packed, const float *weights, int n)
{
    *packed = memcpy(malloc(n * sizeof(float)), weights, n * sizeof(float));
}

void multiply(const float *weights, const float *x, float *y, int n)
{
    for (int i = 0; i < n; i++)
        y[i] = (float)((double)weights[i] * x[i] - x[0]);
}

void multiply_in_float(const float *weights, const float *x, float *y, int n)
{
    for (int i = 0; i < n; i++) {
        volatile float product = weights[i] * x[i];
        y[i] = product - x[0];
    }
}

void unpack(float *packed)
{
    free(packed);
}
