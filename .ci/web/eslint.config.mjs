import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/vendor/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      "consistent-return": "error",
      "eqeqeq": "error",
      "max-len": ["error", 120],
      "max-lines": ["error", 250],
      "no-console": "error",
      "no-eval": "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-syntax": ["error", {
        selector: "Identifier[name=/innerHTML|outerHTML|insertAdjacentHTML/i], TemplateElement[value.raw=/innerHTML/i]",
        message: "Job bodies and worker output must stay text.",
      }],
    },
  },
];
