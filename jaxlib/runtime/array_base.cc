#include "jaxlib/runtime/array_base.h"

#include <structmember.h>

#include <cstddef>

namespace jaxlib {
namespace {

PyTypeObject* array_base_type;

ArrayObject& Self(PyObject* self) {
  return *reinterpret_cast<ArrayObject*>(self);
}

int Init(PyObject* self, PyObject* args, PyObject* kwargs) {
  static const char* names[] = {"aval", "buffer", "committed", nullptr};
  PyObject *aval, *buffer;
  int committed;
  if (!PyArg_ParseTupleAndKeywords(args, kwargs, "OOp:ArrayBase",
                                   const_cast<char**>(names), &aval, &buffer,
                                   &committed)) {
    return -1;
  }
  try {
    AsBuffer(buffer);
    if (Self(self).buffer != nullptr) {
      Raise(PyExc_TypeError, "An array is immutable: it is initialised once.");
    }
  } catch (const PythonError&) {
    return -1;
  }
  Self(self).aval = Py_NewRef(aval);
  Self(self).buffer = Py_NewRef(buffer);
  Self(self).committed = committed;
  return 0;
}

int Traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(Self(self).aval);
  return 0;
}

int Clear(PyObject* self) {
  Py_CLEAR(Self(self).buffer);
  Py_CLEAR(Self(self).aval);
  return 0;
}

void Dealloc(PyObject* self) {
  PyObject_GC_UnTrack(self);
  if (Self(self).weak_references != nullptr) PyObject_ClearWeakRefs(self);
  Clear(self);
  FreeObject(self);
}

}  // namespace

void AddArrayBaseType(PyObject* module) {
  static PyMemberDef members[] = {
      {"aval", T_OBJECT_EX, offsetof(ArrayObject, aval), READONLY, {}},
      {"_buffer", T_OBJECT_EX, offsetof(ArrayObject, buffer), READONLY, {}},
      {"_committed", T_BOOL, offsetof(ArrayObject, committed), READONLY, {}},
      {"__weaklistoffset__", T_PYSSIZET, offsetof(ArrayObject, weak_references),
       READONLY, nullptr},
      {}};
  PyType_Slot slots[] = {Slot(Py_tp_new, PyType_GenericNew),
                         Slot(Py_tp_init, Init),
                         Slot(Py_tp_traverse, Traverse),
                         Slot(Py_tp_clear, Clear),
                         Slot(Py_tp_dealloc, Dealloc),
                         {Py_tp_members, members},
                         {}};
  array_base_type =
      AddType(module, "jaxlib.runtime.native.ArrayBase", sizeof(ArrayObject),
              Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots);
}

bool IsArrayType(PyObject* type) {
  return PyType_Check(type) &&
         PyType_IsSubtype(reinterpret_cast<PyTypeObject*>(type),
                          array_base_type);
}

const ArrayObject* AsArray(PyObject* object) {
  bool is_array = Py_TYPE(object)->tp_base == array_base_type ||
                  PyObject_TypeCheck(object, array_base_type);
  return is_array && Self(object).buffer ? &Self(object) : nullptr;
}

Ref NewArray(PyObject* type, Ref aval, Ref buffer, bool committed) {
  auto* subclass = reinterpret_cast<PyTypeObject*>(type);
  Ref array = Own(subclass->tp_alloc(subclass, 0));
  Self(array.get()).aval = aval.release();
  Self(array.get()).buffer = buffer.release();
  Self(array.get()).committed = committed;
  return array;
}

}  // namespace jaxlib
