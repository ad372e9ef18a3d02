# The report's scripts are joined into one, in the order of src/report/CMakeLists.txt.
root: true
extends: eslint:recommended
env: {browser: true, es2020: true}
parserOptions: {ecmaVersion: 2020}
rules:
  eqeqeq: error
  prefer-const: error
  max-len: [error, 125]
