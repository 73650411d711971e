cmake_minimum_required(VERSION 3.20)
project(autohorizon_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(action_msgs REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(sensor_msgs REQUIRED)

file(GLOB interfaces RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES builtin_interfaces sensor_msgs)

# rosidl has already installed a Python package of this name, so ament_python_install_package would collide with it.
# Its __init__.py is left alone: with --symlink-install, ours would be written through a link.
ament_get_python_install_dir(python_dir)
set(package_dir ${python_dir}/${PROJECT_NAME})
file(GLOB modules CONFIGURE_DEPENDS ${PROJECT_NAME}/*.py)
list(FILTER modules EXCLUDE REGEX "__init__.py$")
install(FILES ${modules} DESTINATION ${package_dir})
foreach(folder analysis bench bundled checkpoints commands control graph horizon model nodes policy report settings
               station training trial wire)
  install(DIRECTORY ${PROJECT_NAME}/${folder} DESTINATION ${package_dir} PATTERN "__pycache__" EXCLUDE)
endforeach()
# In the source tree these two are links. Copies inside the package let it find them without an ament index.
install(DIRECTORY config/ DESTINATION ${package_dir}/config)
install(DIRECTORY msg/ DESTINATION ${package_dir}/definitions)

install(DIRECTORY launch config examples DESTINATION share/${PROJECT_NAME} PATTERN "__pycache__" EXCLUDE)
install(PROGRAMS scripts/autohorizon DESTINATION bin)
install(PROGRAMS scripts/autohorizon DESTINATION lib/${PROJECT_NAME})

if(BUILD_TESTING)
  # Those that need only what the robot's side needs. `make test` runs the rest too.
  find_package(ament_cmake_pytest REQUIRED)
  foreach(name asking_ahead executor follower launch limits observer playback sensors states workspace)
    ament_add_pytest_test(${name} test/test_${name}.py TIMEOUT 300 WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  endforeach()
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
