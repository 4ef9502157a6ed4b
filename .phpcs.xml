<?xml version="1.0"?>
<ruleset name="beanrow">
    <description>PSR-12, for files that stand alone without an autoloader.</description>
    <rule ref="PSR12">
        <exclude name="PSR1.Classes.ClassDeclaration.MultipleClasses"/>
        <exclude name="PSR1.Files.SideEffects"/>
    </rule>
    <rule ref="Generic.PHP.RequireStrictTypes">
        <exclude-pattern>*/testdata/*</exclude-pattern>
    </rule>
    <rule ref="Generic.CodeAnalysis.UnconditionalIfStatement"/>
    <rule ref="Generic.PHP.DeprecatedFunctions"/>
    <rule ref="Squiz.PHP.Eval"/>
    <rule ref="Squiz.PHP.NonExecutableCode"/>
</ruleset>
