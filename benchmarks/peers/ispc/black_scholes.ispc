// ISPC has no erf, and its float64 exp and log run one lane at a time, so those come from glibc's
// libmvec, which `host` calls too.
#include "common.isph"

#ifdef FLOAT64
typedef double real;
#define LANES 4
#define FROM_LIBMVEC(name) BY_VECTORS(name, _ZGVdN4v_##name)
#else
typedef float real;
#define LANES 8
#define FROM_LIBMVEC(name) BY_VECTORS(name, _ZGVdN8v_##name##f)
#endif

typedef real<LANES> Vector;

#define BY_VECTORS(name, symbol)                                        \
    extern "C" uniform Vector symbol(uniform Vector);                   \
    static inline real vector_##name(real x)                            \
    {                                                                   \
        uniform Vector *uniform parts = (uniform Vector * uniform) & x; \
        UNROLL for (uniform int i = 0; i < programCount / LANES; i++)   \
            parts[i] = symbol(parts[i]);                                \
        return x;                                                       \
    }

FROM_LIBMVEC(erf)
#ifdef FLOAT64
FROM_LIBMVEC(exp)
FROM_LIBMVEC(log)
#define exp vector_exp
#define log vector_log
#endif

typedef uniform real *uniform Reals;

task void part(uniform real rate, uniform real volatility, Reals price, Reals strike, Reals years,
               Reals call)
{
    const uniform real root = 0.70710678118654752440d;
    MY_GANGS(first) {
        int i = first + programIndex;
        real spread = volatility * sqrt(years[i]);
        real drift = (rate + 0.5f * volatility * volatility) * years[i];
        real d1 = (log(price[i] / strike[i]) + drift) / spread;
        real n1 = 0.5f + 0.5f * vector_erf(d1 * root);
        real n2 = 0.5f + 0.5f * vector_erf((d1 - spread) * root);
        call[i] = price[i] * n1 - strike[i] * exp(-rate * years[i]) * n2;
    }
}

export void run(uniform real rate, uniform real volatility, Reals price, Reals strike, Reals years,
                Reals call)
{
    launch[TASKS] part(rate, volatility, price, strike, years, call);
}
