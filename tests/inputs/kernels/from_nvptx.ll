target triple = "nvptx64-nvidia-cuda"

@held = external addrspace(3) global [0 x float]

define ptx_kernel void @from_nvptx(ptr addrspace(1) %x, ptr %y) "nvvm.reqntid"="4" {
  %lane = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %group = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %size = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %first = mul i32 %group, %size
  %i = add i32 %first, %lane
  %from = getelementptr float, ptr addrspace(1) %x, i32 %i
  %own = load float, ptr addrspace(1) %from
  %mine = getelementptr float, ptr addrspacecast (ptr addrspace(3) @held to ptr), i32 %lane
  store float %own, ptr %mine
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %other = sub i32 3, %lane
  %theirs = getelementptr float, ptr addrspace(3) @held, i32 %other
  %value = load float, ptr addrspace(3) %theirs
  %to = getelementptr float, ptr %y, i32 %i
  %old = load float, ptr %to
  %new = call float @llvm.fma.f32(float %value, float 10.0, float %old)
  store float %new, ptr %to
  ret void
}
