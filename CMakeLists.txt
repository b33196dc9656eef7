cmake_minimum_required(VERSION 3.16)
project(ik_som_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
set(message_packages action_msgs geometry_msgs sensor_msgs std_msgs trajectory_msgs)
foreach(package ${message_packages})
  find_package(${package} REQUIRED)
endforeach()

file(GLOB interfaces RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${message_packages})

# ament_python_install_package would clash with the generated package of the same name.
ament_get_python_install_dir(python_dir)
install(DIRECTORY ${PROJECT_NAME}/ DESTINATION ${python_dir}/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)
install(DIRECTORY config firmware launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

# colcon ignores the entry points of a CMake package, so each executable gets a wrapper.
function(install_executable name template module destination)
  configure_file(cmake/${template}.in executables/${name} @ONLY)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/executables/${name} DESTINATION ${destination})
endfunction()

install_executable(ik-som executable cli.main bin)
foreach(node ik_service pointer servo_driver simulated_arm collector)
  install_executable(${node} node nodes.${node} lib/${PROJECT_NAME})
endforeach()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
