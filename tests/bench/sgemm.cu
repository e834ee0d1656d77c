// A tiled SGEMM whose shapes are compile-time parameters, for sweeps.

/* kgauge
{
  "name": "swept_sgemm",
  "variants": [{
    "problem": "matmul",
    "name": "swept",
    "params": {"bm": 128, "bn": 128, "bk": 8, "tm": 8, "tn": 8},
    "defines": {"BM": "bm", "BN": "bn", "BK": "bk", "TM": "tm", "TN": "tn"},
    "constraints": ["m % bm == 0", "n % bn == 0", "k % bk == 0",
                    "bm / tm * (bn / tn) >= 64", "bm / tm * (bn / tn) <= 512"],
    "steps": [{"launch": "sgemm", "grid": ["n / bn", "m / bm"], "block": "bm / tm * (bn / tn)",
               "args": ["a", "b", "c", {"i32": "n"}, {"i32": "k"}]}]
  }]
}
*/
constexpr int THREADS = BM / TM * (BN / TN);

__global__ void __launch_bounds__(THREADS)
    sgemm(const float *__restrict__ a, const float *__restrict__ b, float *c, int n, int k)
{
    __shared__ __align__(16) float as[BK][BM + 4], bs[BK][BN];
    const int row = threadIdx.x / (BN / TN) * 4, column = threadIdx.x % (BN / TN) * 4;
    constexpr int ROW_STEP = BM / TM * 4, COLUMN_STEP = BN / TN * 4;
    float sums[TM][TN] = {};
    a += blockIdx.y * BM * k;
    b += blockIdx.x * BN;
    c += blockIdx.y * BM * n + blockIdx.x * BN;
    for (int start = 0; start < k; start += BK) {
        for (int at = 4 * threadIdx.x; at < BM * BK; at += 4 * THREADS) {
            float4 quad = *(const float4 *)&a[at / BK * k + start + at % BK];
            as[at % BK][at / BK] = quad.x;
            as[at % BK + 1][at / BK] = quad.y;
            as[at % BK + 2][at / BK] = quad.z;
            as[at % BK + 3][at / BK] = quad.w;
        }
        for (int at = 4 * threadIdx.x; at < BK * BN; at += 4 * THREADS)
            *(float4 *)&bs[at / BN][at % BN] = *(const float4 *)&b[(start + at / BN) * n + at % BN];
        __syncthreads();
#pragma unroll
        for (int step = 0; step < BK; step++)
#pragma unroll
            for (int i = 0; i < TM; i++)
#pragma unroll
                for (int j = 0; j < TN; j++)
                    sums[i][j] += as[step][row + i / 4 * ROW_STEP + i % 4] *
                                  bs[step][column + j / 4 * COLUMN_STEP + j % 4];
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < TM; i++)
#pragma unroll
        for (int j = 0; j < TN; j++)
            c[(row + i / 4 * ROW_STEP + i % 4) * n + column + j / 4 * COLUMN_STEP + j % 4] =
                sums[i][j];
}
