# Only for ROS from PyPI wheels, as -DCMAKE_PROJECT_INCLUDE. Their Python type support targets list include
# directories that exist only where the wheels were built, and CMake refuses those.
function(drop_missing_include_directories)
  get_directory_property(targets IMPORTED_TARGETS)
  list(FILTER targets INCLUDE REGEX "__rosidl_generator_py$")
  foreach(target IN LISTS targets)
    get_target_property(listed ${target} INTERFACE_INCLUDE_DIRECTORIES)
    set(present "")
    foreach(directory IN LISTS listed)
      if(EXISTS "${directory}")
        list(APPEND present "${directory}")
      endif()
    endforeach()
    set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${present}")
  endforeach()
endfunction()

# Nor may an exported target name a directory inside the source tree, which is where .venv puts numpy's headers.
function(keep_numpy_headers_private)
  set(target ${PROJECT_NAME}__rosidl_generator_py)
  get_target_property(listed ${target} INTERFACE_INCLUDE_DIRECTORIES)
  list(FILTER listed EXCLUDE REGEX "/numpy/")
  set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${listed}")
endfunction()

cmake_language(DEFER CALL drop_missing_include_directories)
cmake_language(DEFER CALL keep_numpy_headers_private)
