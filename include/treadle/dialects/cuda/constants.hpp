// <math_constants.h>.
#pragma once

#define CUDART_INF_F __builtin_inff()
#define CUDART_INF __builtin_inf()
#define CUDART_NAN_F __builtin_nanf("")
#define CUDART_NAN __builtin_nan("")
#define CUDART_MAX_NORMAL_F __FLT_MAX__
#define CUDART_PI_F (::std::numbers::pi_v<float>)
#define CUDART_PI (::std::numbers::pi)
#define CUDART_PIO2_F (CUDART_PI_F / 2)
#define CUDART_PIO4_F (CUDART_PI_F / 4)
#define CUDART_SQRT_TWO_F (::std::numbers::sqrt2_v<float>)
#define CUDART_SQRT_HALF_F (CUDART_SQRT_TWO_F / 2)
#define CUDART_L2E_F (::std::numbers::log2e_v<float>)
#define CUDART_LN2_F (::std::numbers::ln2_v<float>)
