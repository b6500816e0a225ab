// Types of elements, which Python sees as NumPy's dtypes.
#include <string>

#include "core/objects.hpp"

namespace treadle::python {
namespace {

/// NumPy's names, in the order of `DType`, and then the complex type.
constexpr const char* numpy_names[] = {"bool",  "int8",   "uint8",   "int16",    "uint16",  "int32",   "uint32",
                                       "int64", "uint64", "float16", "bfloat16", "float32", "float64", "complex64"};
constexpr size_t complex_index = std::size(numpy_names) - 1;

size_t index_of(nb::handle dtype) {
  std::string name = nb::str(dtype).c_str();
  if (name.starts_with("torch.")) name.erase(0, name.find('.') + 1);
  // "i8" is a byte to Treadle, and eight of them to NumPy: neither guess is safe.
  if (name == "i8" || name == "u8")
    nb::raise_type_error("\"%s\" is ambiguous: write int8, uint8 or int64", name.c_str());
  for (bool asked_numpy : {false, true}) {
    if (asked_numpy) name = nb::str(numpy().attr("dtype")(dtype).attr("name")).c_str();
    for (size_t index = 0; index < std::size(numpy_names); ++index)
      if (name == numpy_names[index] || (index != complex_index && name == dtype_names[index])) return index;
  }
  nb::raise_type_error("Treadle has no type for %s", name.c_str());
}

}  // namespace

nb::handle numpy() {
  static nb::handle module;
  if (!module) module = nb::module_::import_("numpy").release();
  return module;
}

nb::handle numpy_dtype(Element element) {
  static std::array<nb::handle, std::size(numpy_names)> dtypes;
  const size_t index = element.is_complex ? complex_index : static_cast<size_t>(element.type);
  if (dtypes[index]) return dtypes[index];
  if (element.type == DType::bf16) nb::module_::import_("ml_dtypes");  // which teaches NumPy the name
  return dtypes[index] = numpy().attr("dtype")(numpy_names[index]).release();
}

Element element_of(nb::handle dtype) {
  static const nb::handle known = nb::dict().release();
  size_t index = 0;
  if (PyObject* found = PyDict_GetItem(known.ptr(), dtype.ptr()))
    index = PyLong_AsSize_t(found);
  else if (dtype.is_none())
    nb::raise_type_error("a dtype is needed, and None is not one");
  else
    known[dtype] = index = index_of(dtype);
  return index == complex_index ? Element{DType::f32, true} : Element{static_cast<DType>(index)};
}

}  // namespace treadle::python
