// Enough of the runtime's types for a file's host code to be declared. The bodies of host functions are never read.
#pragma once

#define TREADLE_RUNTIME(prefix)                                                               \
  enum prefix##Error{prefix##Success};                                                        \
  using prefix##Error_t = prefix##Error;                                                      \
  enum prefix##MemcpyKind{};                                                                  \
  using prefix##Stream_t = struct prefix##Stream_st*;                                         \
  using prefix##Event_t = struct prefix##Event_st*;                                           \
  using prefix##GraphExec_t = struct prefix##GraphExec_st*;                                   \
  using prefix##GraphNode_t = struct prefix##GraphNode_st*;                                   \
  using prefix##GraphicsResource_t = struct prefix##GraphicsResource*;                        \
  using prefix##Graph_t = struct prefix##Graph_st*;                                           \
  using prefix##Array_t = struct prefix##Array*;                                              \
  using prefix##TextureObject_t = unsigned long long;                                         \
  using prefix##SurfaceObject_t = unsigned long long;                                         \
  struct prefix##ChannelFormatDesc {};                                                        \
  struct prefix##Extent {                                                                     \
    size_t width, height, depth;                                                              \
  };                                                                                          \
  enum prefix##TextureReadMode{prefix##ReadModeElementType, prefix##ReadModeNormalizedFloat}; \
  enum { prefix##TextureType1D = 1, prefix##TextureType2D, prefix##TextureType3D };
TREADLE_RUNTIME(cuda)
TREADLE_RUNTIME(hip)
#undef TREADLE_RUNTIME

struct cudaDeviceProp {};
struct hipDeviceProp_t {};
enum CUresult { CUDA_SUCCESS };
using CUdevice = int;
using CUdeviceptr = unsigned long long;
#define CUDART_CB

namespace treadle::dialects::cuda {

// A file may declare a texture, so that its other kernels compile.
template <class T, int Axes = 1, int Mode = 0>
struct texture {};

#define TREADLE_REFUSE(name)             \
  template <class T = float, class... A> \
  __attribute__((unavailable("Treadle has no textures or surfaces"))) T name(A&&...);
// clang-format off
TREADLE_REFUSE(tex1Dfetch) TREADLE_REFUSE(tex1D) TREADLE_REFUSE(tex2D) TREADLE_REFUSE(tex3D)
TREADLE_REFUSE(tex2DLod) TREADLE_REFUSE(tex2DLayered) TREADLE_REFUSE(texCubemap)
TREADLE_REFUSE(surf2Dread) TREADLE_REFUSE(surf2Dwrite) TREADLE_REFUSE(surf3Dread) TREADLE_REFUSE(surf3Dwrite)
// clang-format on
#undef TREADLE_REFUSE

}  // namespace treadle::dialects::cuda
