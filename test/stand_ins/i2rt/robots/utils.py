GripperType = str
